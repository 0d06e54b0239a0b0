if(NOT TARGET gradus_cli)
  return()
endif()

set(environment GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # The tutorial links the library with g++.
  list(APPEND environment GRADUS_LIBRARY=$<TARGET_FILE:gradus_compiled>)
endif()
add_test(NAME tutorial COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_tutorial.py)
set_tests_properties(tutorial PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
