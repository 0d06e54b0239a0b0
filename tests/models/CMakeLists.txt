if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB)
  return()
endif()

gradus_test(models LIBRARIES gradus_emulated
  SOURCES layers.cpp families.cpp decoders.cpp strategies.cpp methods.cpp files.cpp packing.cpp
          process.cpp text.cpp grammars.cpp published.cpp)
if(CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  target_compile_definitions(test_models PRIVATE GRADUS_TEST_SANITIZED)
endif()
gradus_test_each_isa(models "~[published]")
if(TARGET gradus_cli)
  add_test(NAME packed_format COMMAND ${GRADUS_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_packed_format.py)
  set_tests_properties(packed_format PROPERTIES ENVIRONMENT GRADUS_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  gradus_test(container SOURCES container.cpp LIBRARIES gradus::core)
  target_link_options(test_container PRIVATE LINKER:--wrap=fopen)
endif()
