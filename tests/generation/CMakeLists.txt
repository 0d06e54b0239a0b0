find_package(range-v3 REQUIRED)
gradus_test(generation SOURCES loop.cpp filters.cpp processors.cpp sampling.cpp stops.cpp beams.cpp generate.cpp options.cpp
                               samplers.cpp strategies.cpp
            LIBRARIES gradus_shared_core $<TARGET_NAME_IF_EXISTS:gradus_emulated> range-v3::range-v3)
gradus_test_each_isa(generation)
