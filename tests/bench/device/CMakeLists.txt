if(TARGET gradus_kernels)
  gradus_benchmark(gpu SOURCES gpu.cpp LIBRARIES gradus_gpu gradus_kernels)
  gradus_find_libraries_in_bundle(bench_gpu)
endif()
