gradus_benchmark(bandwidth SOURCES bandwidth.cpp LIBRARIES gradus::core)
target_compile_options(bench_bandwidth PRIVATE -march=native)

# With CMAKE_PREFIX_PATH set to where llama.cpp is installed, its samplers are timed beside ours.
gradus_benchmark(sampling SOURCES sampling.cpp LIBRARIES gradus::core)
find_path(LLAMA_INCLUDE_DIR llama.h)
find_library(LLAMA_LIBRARY llama)
if(LLAMA_INCLUDE_DIR AND LLAMA_LIBRARY)
  target_include_directories(bench_sampling SYSTEM PRIVATE ${LLAMA_INCLUDE_DIR})
  target_link_libraries(bench_sampling PRIVATE ${LLAMA_LIBRARY})
endif()

if(TARGET gradus::compiled)
  gradus_benchmark(own_loop SOURCES own_loop.cpp LIBRARIES gradus::compiled)
endif()
if(TARGET gradus::compiled AND TARGET gradus::serving)
  gradus_benchmark(own_family SOURCES own_family.cpp LIBRARIES gradus::compiled gradus::serving)
endif()
