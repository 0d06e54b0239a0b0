if(NOT TARGET gradus_cli)
  return()
endif()

foreach(suite commands examples)
  add_test(NAME cli_${suite} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(cli_${suite} PROPERTIES ENVIRONMENT GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 900
                                               SKIP_RETURN_CODE 77)
endforeach()
