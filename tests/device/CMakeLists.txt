if(NOT TARGET gradus_gpu OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()

# The suite is compiled once, by the host compiler, and linked with each back end.
add_library(device_suite OBJECT kernels.cpp static_shapes.cpp strategies.cpp)
set_target_properties(device_suite PROPERTIES UNITY_BUILD ON)
target_compile_options(device_suite PRIVATE -O0)
target_include_directories(device_suite PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(device_suite PUBLIC catch_main gradus_gpu gradus::compiled gradus_emulated)
# Of an inline function the linker keeps the first copy, which must be an optimised one.
target_link_options(device_suite INTERFACE $<TARGET_OBJECTS:gradus_compiled> $<TARGET_OBJECTS:gradus_emulated>)

add_library(simulated_gpu OBJECT simulated_gpu.cpp)
target_compile_options(simulated_gpu PRIVATE -O1)
target_link_libraries(simulated_gpu PUBLIC gradus::core)

add_executable(test_device)
target_link_libraries(test_device PRIVATE simulated_gpu device_suite)
add_test(NAME device COMMAND test_device WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(TARGET gradus_kernels)
  # In a bundle, a program finds its libraries, and theirs, beside its own folder.
  add_library(gradus_bundled INTERFACE)
  target_link_options(gradus_bundled INTERFACE LINKER:--disable-new-dtags,-rpath,$ORIGIN/../lib)

  add_executable(test_cuda)
  target_link_libraries(test_cuda PRIVATE device_suite gradus_kernels gradus_bundled)
  add_test(NAME cuda_without_a_gpu COMMAND test_cuda [registry],[no-gpu] WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cuda_without_a_gpu PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  gradus_missing_test(cuda_without_a_gpu "nvcc 13")
endif()

if(TARGET gradus_cli)
  set(main ${PROJECT_SOURCE_DIR}/examples/cli/main.cpp)
  gradus_cli_program(gradus_simulated ${main} no_gguf simulated_gpu)
  set(programs $<TARGET_FILE:gradus_simulated>)
  if(TARGET gradus_kernels)
    gradus_cli_program(gradus_cuda ${main} no_gguf gradus_kernels)
    list(APPEND programs $<TARGET_FILE:gradus_cuda>)
  endif()
  add_test(NAME cli_cuda COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_command_line.py ${programs})
endif()
