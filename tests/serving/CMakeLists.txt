if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB OR NOT GRADUS_WITH_SERVING)
  return()
endif()

gradus_test(serving SOURCES speculation.cpp backends.cpp stress.cpp LIBRARIES gradus::gradus gradus::serving)
