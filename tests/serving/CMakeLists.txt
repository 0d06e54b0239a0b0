if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB OR NOT GRADUS_WITH_SERVING)
  return()
endif()

gradus_test(serving SOURCES speculation.cpp backends.cpp stress.cpp LIBRARIES gradus::gradus gradus::serving)
gradus_build_quickly(test_serving)

# The stress test again, with the whole library under ThreadSanitizer, unless the build has another sanitizer.
if(NOT CMAKE_CXX_FLAGS_RELEASE MATCHES -fsanitize)
  gradus_test(serving_races SOURCES stress.cpp LIBRARIES gradus::text gradus::serving)
  target_compile_options(test_serving_races PRIVATE -fsanitize=thread)
  target_link_options(test_serving_races PRIVATE -fsanitize=thread)
endif()
