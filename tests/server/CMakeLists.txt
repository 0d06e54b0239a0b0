if(NOT TARGET gradus_cli)
  return()
endif()

gradus_test(replies SOURCES reader.cpp grammar.cpp conversation.cpp LIBRARIES gradus::compiled)
target_compile_options(test_replies PRIVATE -O0)

add_executable(scripted_server scripted_server.cpp)
target_compile_options(scripted_server PRIVATE -O0)
target_link_libraries(scripted_server PRIVATE gradus::server)

foreach(suite routes guards stress published)
  add_test(NAME server_${suite} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(server_${suite} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                       ENVIRONMENT GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
