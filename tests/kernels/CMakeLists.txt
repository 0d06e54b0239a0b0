add_executable(test_kernels against_portable.cpp)
target_link_libraries(test_kernels PRIVATE gradus_shared_core)
target_compile_options(test_kernels PRIVATE -O1)
add_test(NAME kernels COMMAND test_kernels)
gradus_test_each_isa(kernels)
set(leaks "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/openmp_leaks.txt':fast_unwind_on_malloc=0")
set_property(TEST kernels kernels_baseline kernels_avx2 APPEND PROPERTY ENVIRONMENT "${leaks}")

# A processor that has an extension would otherwise never run the code for those without.
if(CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
  foreach(isa avxvnni avx512)
    add_test(NAME kernels_${isa} COMMAND test_kernels)
    set_tests_properties(kernels_${isa} PROPERTIES ENVIRONMENT "GRADUS_MAX_ISA=${isa};${leaks}")
  endforeach()
endif()

set(same_bits ${CMAKE_CURRENT_SOURCE_DIR}/same_bits)
if(TARGET gradus::compiled)
  add_executable(test_same_bits same_bits.cpp)
  target_link_libraries(test_same_bits PRIVATE gradus::compiled)
  add_test(NAME same_bits COMMAND ${same_bits} $<TARGET_FILE:test_same_bits>)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
    add_test(NAME same_bits_avx2 COMMAND ${same_bits} env GRADUS_MAX_ISA=avx2 $<TARGET_FILE:test_same_bits>)
  endif()
endif()

# The same programs for Arm, run by QEMU as a processor without dot products and as one with them.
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

# -fexpensive-optimizations lets the compiler fuse products with sums, as it does at -O2.
function(gradus_arm_program name source)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/test_${name}_arm)
  add_custom_command(
    OUTPUT ${program}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${GRADUS_ARM_COMPILER} -std=c++20 -O1 -fexpensive-optimizations -Wall -Wextra
            -Werror -Wno-psabi -I${PROJECT_SOURCE_DIR}/include -idirafter ${GRADUS_HANA_INCLUDE_DIR}
            -idirafter ${GRADUS_THRUST_INCLUDE_DIR} -MMD -MT ${program} -MF ${program}.d
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${program}.o
    COMMAND ${GRADUS_ARM_COMPILER} -static ${ARGN} ${program}.o -o ${program}
    DEPFILE ${program}.d)
  add_custom_target(test_${name}_arm ALL DEPENDS ${program})
  set(program ${program} PARENT_SCOPE)
endfunction()

set(on_neon ${GRADUS_ARM_EMULATOR} -cpu cortex-a72)
set(on_dotprod ${GRADUS_ARM_EMULATOR} -cpu neoverse-n1)
gradus_arm_program(kernels against_portable.cpp)
add_test(NAME kernels_neon COMMAND ${on_neon} ${program} baseline)
add_test(NAME kernels_dotprod COMMAND ${on_dotprod} ${program} dotprod)
if(TARGET gradus::compiled)
  # Only adapters call PCRE2, which is not installed for Arm.
  gradus_arm_program(same_bits same_bits.cpp -Wl,--unresolved-symbols=ignore-all)
  add_test(NAME same_bits_neon COMMAND ${same_bits} ${on_neon} ${program})
  add_test(NAME same_bits_dotprod COMMAND ${same_bits} ${on_dotprod} ${program})
endif()
