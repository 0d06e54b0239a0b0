add_test(NAME headers_layers COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py)
if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB)
  return()
endif()

# Each public header is the first and only include of a file of its own, and those link with one that has them all.
# They are header-only, but for one file that links gradus::compiled: the two kinds must mix.
file(GLOB public CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/include/gradus/*.hpp
     ${PROJECT_SOURCE_DIR}/include/gradus/interop/*.hpp)
list(REMOVE_ITEM public gradus/cuda.hpp) # It is for nvcc alone: see tests/device.
list(REMOVE_ITEM public gradus/interop/llama_cpp.hpp) # tests/llama_cpp has that one.
list(REMOVE_ITEM public gradus/compiled.hpp) # second.cpp has that one.
list(REMOVE_ITEM public gradus/pipeline.hpp) # The file with them all starts with this one.
set(all "#include <gradus/pipeline.hpp>\n")
foreach(header IN LISTS public)
  if(NOT header STREQUAL gradus/server.hpp) # Reading Beast once is enough.
    string(APPEND all "#include <${header}>\n")
  endif()
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include <${header}>\n")
  list(APPEND alone ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
file(CONFIGURE OUTPUT all_headers.hpp CONTENT "${all}")

find_package(range-v3 REQUIRED)
add_executable(test_headers first.cpp second.cpp ${alone})
target_include_directories(test_headers PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(test_headers PRIVATE -O0)
target_link_libraries(test_headers PRIVATE $<LINK_ONLY:gradus::compiled> gradus::gradus range-v3::range-v3 gradus_xtensor)
add_test(NAME headers COMMAND test_headers)

# The headers are enough for a whole pipeline. cli_examples runs it.
add_executable(first_text_from_headers ${PROJECT_SOURCE_DIR}/examples/lessons/first_text.cpp)
target_compile_options(first_text_from_headers PRIVATE -O1)
target_link_libraries(first_text_from_headers PRIVATE gradus::gradus)
