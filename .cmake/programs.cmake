# How this project's own programs avoid compiling the library again and again.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT TARGET gradus::compiled)
  return()
endif()

# gradus::compiled for the emulated device, which tests device logic and need not be fast.
add_library(gradus_emulated STATIC EXCLUDE_FROM_ALL ${gradus_INCLUDE_DIR}/gradus/compiled/emulated.cpp)
target_compile_options(gradus_emulated PRIVATE -O1)
target_link_libraries(gradus_emulated PUBLIC gradus::gradus)

# Makes a program use both, with no change to its source.
function(gradus_share_compiled target)
  target_link_libraries(${target} PRIVATE gradus::compiled gradus_emulated)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include gradus/compiled/emulated.hpp>")
endfunction()

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(gradus_precompiled OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(gradus_precompiled PRIVATE gradus::gradus)
target_precompile_headers(gradus_precompiled PRIVATE <gradus/compiled/emulated.hpp> <gradus/pipeline.hpp>)
target_compile_options(gradus_precompiled PRIVATE -O0)
# The file only makes CMake build the header. Compiling it would finish all the header's templates, for nothing.
set_source_files_properties(${PROJECT_BINARY_DIR}/precompiled.cpp PROPERTIES COMPILE_OPTIONS -E)

# The same for a program that spends its time in the shared code: its own is not optimised, and the headers come
# precompiled.
function(gradus_build_quickly target)
  target_link_libraries(${target} PRIVATE gradus::compiled gradus_emulated)
  # Of an inline function the linker keeps the first copy, which must be the optimised one.
  target_link_options(${target} PRIVATE $<TARGET_OBJECTS:gradus_compiled> $<TARGET_OBJECTS:gradus_emulated>)
  target_precompile_headers(${target} REUSE_FROM gradus_precompiled)
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# For a shared library that another language loads. It exports only the symbols that match `pattern`, so it cannot clash
# with other C++ in the process. Among the tests it is built quickly, too.
function(gradus_binding target pattern)
  target_link_libraries(${target} PRIVATE gradus::compiled)
  target_link_options(${target} PRIVATE $<TARGET_OBJECTS:gradus_compiled>)
  if(GRADUS_BUILD_TESTS)
    target_compile_options(${target} PRIVATE -O0 -Werror)
  endif()
  if(NOT APPLE)
    file(CONFIGURE OUTPUT ${target}.map CONTENT "{ global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  endif()
endfunction()
