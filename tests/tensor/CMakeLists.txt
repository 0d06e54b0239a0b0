gradus_test(tensor SOURCES types.cpp creation.cpp views.cpp pointwise.cpp indexing.cpp axes.cpp matmul.cpp interop.cpp
            LIBRARIES gradus::core)
gradus_test_each_isa(tensor)

find_package(xtensor REQUIRED)
target_link_libraries(test_tensor PRIVATE xtensor)
# Thousands of instantiations, none of them hot.
target_compile_options(test_tensor PRIVATE -O1)
if(xtensor_VERSION VERSION_LESS 0.26 AND CMAKE_CXX_COMPILER_ID MATCHES Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER 19)
  target_compile_options(test_tensor PRIVATE -fno-relaxed-template-template-args -Wno-deprecated)
endif()
