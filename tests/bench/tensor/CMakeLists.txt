gradus_benchmark(tensor SOURCES operations.cpp LIBRARIES gradus_shared_core)
