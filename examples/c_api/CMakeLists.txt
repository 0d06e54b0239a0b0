enable_language(C)
include(GNUInstallDirs)

add_library(gradus_c SHARED gradus.cpp)
set_target_properties(gradus_c PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                          PUBLIC_HEADER gradus.h LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(gradus_c PRIVATE GRADUS_VERSION="${PROJECT_VERSION}")
target_include_directories(gradus_c INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gradus_c PRIVATE gradus::serving)
gradus_binding(gradus_c gradus_*)
install(TARGETS gradus_c LIBRARY COMPONENT c_api EXCLUDE_FROM_ALL PUBLIC_HEADER COMPONENT c_api EXCLUDE_FROM_ALL)

foreach(name stream choose)
  add_executable(${name}_c ${name}.c)
  # Linked with the C++ flags, which may name a sanitizer that the library needs.
  set_target_properties(${name}_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  target_link_libraries(${name}_c PRIVATE gradus_c)
endforeach()
