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

function(gradus_c_program name source)
  add_executable(test_${name} ${source})
  set_target_properties(test_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  target_link_libraries(test_${name} PRIVATE gradus_c)
endfunction()
set(python ${GRADUS_TEST_PYTHON} -B)
gradus_c_program(api_c c_interface.c)
add_test(NAME api_c COMMAND test_api_c ${PROJECT_SOURCE_DIR}/tests/parity/checkpoints/llama)
gradus_c_program(api_c_layouts_0_2 c_layouts_0_2.c)
add_test(NAME api_c_layouts_0_2 COMMAND test_api_c_layouts_0_2)
foreach(name c_loading c_text c_generate c_score)
  gradus_c_program(api_${name} ${name}.c)
  add_test(NAME api_${name}
           COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/counting_model.py $<TARGET_FILE:test_api_${name}>)
endforeach()

# Runs test_<name>.py for each name, with the variables of `environment`.
function(gradus_api_scripts environment)
  foreach(name IN LISTS ARGN)
    add_test(NAME api_${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(api_${name} PROPERTIES ENVIRONMENT "${environment}")
  endforeach()
endfunction()
set(commands GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
gradus_api_scripts(${commands} commands options input_files lines prompt_flags model_flags run_flags pack
                   serve_routes serve_completions serve_chat serve_tools serve_flags serve_access serve_errors
                   serve_limits)
if(GRADUS_EDIT_INCLUDE_DIR AND GRADUS_EDIT_LIBRARY)
  gradus_api_scripts(${commands} chat_commands)
else()
  gradus_missing_test(api_chat_commands libedit)
endif()
if(TARGET _native AND NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  gradus_api_scripts(PYTHONPATH=${PROJECT_BINARY_DIR}/python python python_signatures python_loading python_generate
                     python_batches python_asyncio python_chat python_tools python_scores python_grammars)
endif()
gradus_api_scripts("CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND}" cmake_targets)
