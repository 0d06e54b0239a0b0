if(NOT TARGET gradus_cli)
  return()
elseif(NOT TARGET gradus::llama_cpp)
  gradus_missing_test(llama_cpp "llama.cpp: set GRADUS_WITH_LLAMA_CPP, or install micromamba for tests/run")
  return()
endif()

set(file ${CMAKE_CURRENT_BINARY_DIR}/llama.gguf)
add_test(NAME llama_cpp_file COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_gguf.py
                                     ${PROJECT_SOURCE_DIR}/tests/parity/checkpoints/llama ${file})
set(windowed ${CMAKE_CURRENT_BINARY_DIR}/windowed.gguf)
add_test(NAME llama_cpp_windowed_file COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/write_gguf.py
                                              ${PROJECT_SOURCE_DIR}/tests/parity/checkpoints/qwen3 ${windowed} 8)
set_tests_properties(llama_cpp_file llama_cpp_windowed_file PROPERTIES FIXTURES_SETUP tiny_gguf)

gradus_test(llama_cpp SOURCES adapter.cpp samplers.cpp ../api/gguf.cpp ../api/gguf_effects.cpp
            LIBRARIES gradus::compiled gradus::llama_cpp gradus::serving)
set_tests_properties(llama_cpp PROPERTIES FIXTURES_REQUIRED tiny_gguf ENVIRONMENT
                                          "GRADUS_TINY_GGUF=${file};GRADUS_WINDOWED_GGUF=${windowed}")

# A program of its own, so that `gradus` itself does not come to need conda's libraries.
gradus_cli_program(gradus_gguf ${PROJECT_SOURCE_DIR}/examples/cli/main.cpp gguf)
add_test(NAME llama_cpp_commands COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_gguf.py)
set_tests_properties(llama_cpp_commands PROPERTIES ENVIRONMENT GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 900)
