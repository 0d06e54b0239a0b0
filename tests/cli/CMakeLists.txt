if(NOT TARGET gradus_cli)
  return()
endif()

function(gradus_cli_test name script)
  add_test(NAME cli_${name} COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${script}.py ${ARGN})
  set_tests_properties(cli_${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
                       ENVIRONMENT "GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

foreach(suite commands inputs console batches examples)
  gradus_cli_test(${suite} ${suite})
endforeach()
if(TARGET gradus_mpi)
  gradus_cli_test(mpi batches Ranks)
else()
  gradus_missing_test(cli_mpi MPI)
endif()
