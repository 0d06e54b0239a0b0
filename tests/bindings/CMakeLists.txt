function(gradus_binding_test name)
  add_test(NAME ${name} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                                          ENVIRONMENT_MODIFICATION "${ARGN}")
endfunction()

# A program that was not built with a sanitizer cannot load a library that was.
if(CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  return()
endif()

if(TARGET gradus_c)
  foreach(name c_api c_scores c_programs)
    gradus_binding_test(${name} GRADUS_C=set:$<TARGET_FILE:gradus_c> STREAM_C=set:$<TARGET_FILE:stream_c>
                        CHOOSE_C=set:$<TARGET_FILE:choose_c>)
  endforeach()
endif()

# test_torch.py needs torch and transformers, so tests/package/from_scratch runs it.
if(TARGET _native)
  foreach(name python_chat python_engine python_exit python_formats python_loops python_package
               python_pipeline python_published python_sharing python_text)
    gradus_binding_test(${name} PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python)
  endforeach()
endif()
