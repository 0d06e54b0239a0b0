# What each release has promised. A later release adds test files to this list, and edits none of them.
if(NOT TARGET gradus_cli)
  return()
endif()

find_package(range-v3 REQUIRED)
gradus_test(api SOURCES tensors.cpp loops.cpp generate.cpp models.cpp text.cpp
            input.cpp kept_from_0_1.cpp strategies.cpp chat_prompts.cpp machine.cpp grammars_0_2.cpp families.cpp
            tensors_0_2.cpp replies.cpp reply_preparer.cpp server.cpp span_logprobs.cpp packing.cpp
            cached_pipeline.cpp sampling_steps.cpp searches.cpp hidden_states.cpp adaptors.cpp static_shapes.cpp
            config_files.cpp weight_readers.cpp networks.cpp step_effects.cpp option_effects.cpp backend_effects.cpp
            model_effects.cpp tensor_effects.cpp text_effects.cpp hub_effects.cpp
            LIBRARIES gradus::compiled gradus::serving gradus::server range-v3::range-v3 gradus_xtensor)
target_compile_options(test_api PRIVATE -O0)

function(gradus_c_test name source)
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  target_link_libraries(test_${name} PRIVATE gradus_c)
  add_test(NAME ${name} COMMAND test_${name} ${ARGN})
endfunction()
set(checkpoints ${PROJECT_SOURCE_DIR}/tests/parity/checkpoints)
gradus_c_test(api_c c_interface.c ${checkpoints}/llama)
gradus_c_test(api_c_0_2 c_interface_0_2.c ${checkpoints}/llama ${checkpoints}/lora)

foreach(name commands input_files serve chat_commands pack)
  add_test(NAME api_${name} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(api_${name} PROPERTIES ENVIRONMENT GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
if(TARGET _native AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  foreach(name python python_batches python_0_2)
    add_test(NAME api_${name} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(api_${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  endforeach()
endif()
