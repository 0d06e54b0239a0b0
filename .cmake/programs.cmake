# What this project's own programs share.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Each of these is gradus::compiled where there is one, and else the component's headers.
foreach(name core text hub)
  if(TARGET gradus::${name})
    add_library(gradus_shared_${name} INTERFACE)
    target_link_libraries(gradus_shared_${name} INTERFACE gradus::${name} $<TARGET_NAME_IF_EXISTS:gradus::compiled>)
  endif()
endforeach()
if(NOT TARGET gradus::compiled)
  return()
endif()

# gradus::compiled, and the same for the emulated device.
add_library(gradus_emulated STATIC EXCLUDE_FROM_ALL ${gradus_INCLUDE_DIR}/gradus/compiled/emulated.cpp)
target_compile_definitions(gradus_emulated PUBLIC GRADUS_COMPILED_FOR_EMULATED)
target_link_libraries(gradus_emulated PUBLIC gradus::compiled)

# For a shared library that another language loads. It exports only the symbols that match `pattern`, so it cannot clash
# with other C++ in the process.
function(gradus_binding target pattern)
  target_link_libraries(${target} PRIVATE gradus::compiled)
  target_compile_options(${target} PRIVATE $<$<BOOL:${GRADUS_BUILD_TESTS}>:-Werror>)
  if(NOT APPLE)
    file(CONFIGURE OUTPUT ${target}.map CONTENT "{ global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  endif()
endfunction()
