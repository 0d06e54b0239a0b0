if(NOT GRADUS_WITH_TEXT)
  return()
endif()

# With no block chosen these compile, which shows that each error comes from its own mistake.
add_library(compile_fail_frame OBJECT tensors.cpp loops.cpp transformer.cpp)
set_target_properties(compile_fail_frame PROPERTIES UNITY_BUILD ON)
target_compile_options(compile_fail_frame PRIVATE -O0)
target_link_libraries(compile_fail_frame PRIVATE gradus_shared_core gradus::text)

set(compilers ${CMAKE_CXX_COMPILER})
find_program(GRADUS_CLANG clang++-19)
if(GRADUS_CLANG AND NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND compilers ${GRADUS_CLANG})
endif()
foreach(compiler IN LISTS compilers)
  cmake_path(GET compiler FILENAME name)
  add_test(NAME compile_fail_${name}
           COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${compiler} -DGRADUS_COMPILED -I${PROJECT_SOURCE_DIR}/include
                   -idirafter ${GRADUS_HANA_INCLUDE_DIR} -idirafter ${GRADUS_THRUST_INCLUDE_DIR})
endforeach()
