add_executable(test_kernels against_portable.cpp)
target_link_libraries(test_kernels PRIVATE gradus_shared_core)
target_compile_options(test_kernels PRIVATE -O1)
add_test(NAME kernels COMMAND test_kernels)
gradus_test_each_isa(kernels)
set_property(TEST kernels kernels_baseline kernels_avx2 APPEND PROPERTY ENVIRONMENT
             "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/openmp_leaks.txt':fast_unwind_on_malloc=0")

# The same program for Arm, run by QEMU as a processor without dot products and as one with them.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES x86_64 OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()
find_program(GRADUS_ARM_COMPILER aarch64-linux-gnu-g++)
find_program(GRADUS_ARM_EMULATOR qemu-aarch64)
if(NOT GRADUS_ARM_COMPILER OR NOT GRADUS_ARM_EMULATOR)
  add_test(NAME kernels_arm COMMAND sh -c "echo 'aarch64-linux-gnu-g++ and qemu-aarch64 are needed'; exit \${CI:+1}77")
  set_tests_properties(kernels_arm PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/test_kernels_arm)
add_custom_command(
  OUTPUT ${program}
  COMMAND ${GRADUS_ARM_COMPILER} -std=c++20 -O1 -static -Wall -Wextra -Werror -Wno-psabi -I${PROJECT_SOURCE_DIR}/include
          -idirafter ${GRADUS_HANA_INCLUDE_DIR} -idirafter ${GRADUS_THRUST_INCLUDE_DIR} -MMD -MF ${program}.d
          ${CMAKE_CURRENT_SOURCE_DIR}/against_portable.cpp -o ${program}
  DEPFILE ${program}.d)
add_custom_target(test_kernels_arm ALL DEPENDS ${program})
add_test(NAME kernels_neon COMMAND ${GRADUS_ARM_EMULATOR} -cpu cortex-a72 ${program} baseline)
add_test(NAME kernels_dotprod COMMAND ${GRADUS_ARM_EMULATOR} -cpu neoverse-n1 ${program} dotprod)
