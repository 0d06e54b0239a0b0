# It compiles only the module and the commands anew: ccache has the library from this build.
if(TARGET _native AND TARGET gradus_cli AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_LAUNCHER)
  add_test(NAME wheel COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_wheel.py)
  set_tests_properties(wheel PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800 COST 200 ENVIRONMENT
                       "CXX=${CMAKE_CXX_COMPILER};CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}")
endif()

if(TARGET _native AND TARGET gradus_cli)
  add_test(NAME python_options COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_python_options.py)
  set_tests_properties(python_options PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND}")
endif()

if(NOT GRADUS_INSTALL OR NOT TARGET gradus::gradus OR NOT TARGET gradus::serving)
  return()
endif()

add_test(NAME package COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cmake.py)
set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE=${CMAKE_COMMAND} GRADUS_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
