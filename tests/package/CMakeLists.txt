if(NOT GRADUS_INSTALL OR NOT TARGET gradus::gradus OR NOT TARGET gradus::serving)
  return()
endif()

add_test(NAME package COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_cmake.py)
set(environment CXX=${CMAKE_CXX_COMPILER} CMAKE=${CMAKE_COMMAND} GRADUS_BUILD=${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
