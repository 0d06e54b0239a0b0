if(GRADUS_WITH_TEXT)
  gradus_benchmark(tokenizer SOURCES tokenizer.cpp LIBRARIES gradus::text)
endif()
