gradus_test(tensor SOURCES types.cpp creation.cpp views.cpp pointwise.cpp indexing.cpp axes.cpp matmul.cpp interop.cpp
            by_name.cpp pieces.cpp statistics.cpp thrust.cpp
            LIBRARIES gradus_shared_core gradus_xtensor)
target_compile_options(test_tensor PRIVATE -O0)
gradus_test_each_isa(tensor)

