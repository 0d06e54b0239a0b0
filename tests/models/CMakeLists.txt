if(NOT GRADUS_WITH_TEXT OR NOT GRADUS_WITH_HUB)
  return()
endif()

gradus_test(models SOURCES layers.cpp families.cpp strategies.cpp methods.cpp files.cpp text.cpp published.cpp LIBRARIES gradus_emulated)
gradus_test_each_isa(models "~[published]")
