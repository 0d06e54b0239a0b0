if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB OR NOT GRADUS_WITH_SERVING)
  return()
endif()

gradus_test(serving SOURCES speculation.cpp backends.cpp strategies.cpp families.cpp stress.cpp LIBRARIES gradus_emulated gradus::serving)

# The stress tests again, with the whole library under ThreadSanitizer. It takes minutes, so it is built on request.
add_executable(test_serving_races EXCLUDE_FROM_ALL stress.cpp)
target_include_directories(test_serving_races PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_serving_races PRIVATE GRADUS_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
target_compile_options(test_serving_races PRIVATE -O1 -fsanitize=thread)
target_link_options(test_serving_races PRIVATE -fsanitize=thread)
target_link_libraries(test_serving_races PRIVATE catch_main gradus::text gradus::serving)
