foreach(name checks manual)
  add_test(NAME docs_${name} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()

if(TARGET gradus_cli)
  add_test(NAME docs_topic_examples COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_topic_examples.py)
  set_tests_properties(docs_topic_examples PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                       ENVIRONMENT "GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
