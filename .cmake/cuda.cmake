# How this project's own programs reach a GPU. The tests do so wherever nvcc is found. The command line does so only
# with GRADUS_WITH_CUDA, since loading cuBLAS slows the start of every run.

if(NOT TARGET gradus::compiled)
  return()
endif()

if(NOT GRADUS_WITH_CUDA AND GRADUS_BUILD_TESTS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  find_program(GRADUS_NVCC nvcc)
  if(GRADUS_NVCC)
    gradus_provide(cuda missing)
  endif()
endif()

if(TARGET gradus::cuda)
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "The GPUs to compile for. 80 brings 90 with it.")
  endif()
  set(CMAKE_CUDA_FLAGS_RELEASE -O2 CACHE STRING "For the host code. nvcc optimises device code in any case.")
  enable_language(CUDA)
endif()

# gradus::compiled for gpu<0>. It is host code, which any compiler can build.
set(instances ${gradus_INCLUDE_DIR}/gradus/compiled/gpu.cpp)
add_library(gradus_gpu STATIC EXCLUDE_FROM_ALL ${instances})
target_compile_definitions(gradus_gpu PUBLIC GRADUS_COMPILED_FOR_GPU)
target_link_libraries(gradus_gpu PUBLIC gradus::compiled)
if(NOT TARGET gradus::cuda)
  return()
endif()

# The kernels. This is an object file, since a linker would take nothing from an archive.
add_library(gradus_kernels OBJECT EXCLUDE_FROM_ALL ${gradus_INCLUDE_DIR}/gradus/compiled/cuda.cu)
target_link_libraries(gradus_kernels PUBLIC gradus::cuda gradus::compiled)
if(GRADUS_BUILD_TESTS)
  # A test reads the PTX, and the assembler's report on each kernel.
  set(gradus_kept_by_nvcc ${PROJECT_BINARY_DIR}/nvcc)
  file(MAKE_DIRECTORY ${gradus_kept_by_nvcc})
  target_compile_options(gradus_kernels PRIVATE --keep --keep-dir=${gradus_kept_by_nvcc} --resource-usage)
  set_property(TARGET gradus_kernels PROPERTY CUDA_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/tests/device/keep_report
               ${gradus_kept_by_nvcc}/report.txt)
endif()
if(CMAKE_CUDA_ARCHITECTURES STREQUAL 80)
  # Making both from one PTX takes half the time. Later GPUs compile that PTX as the program starts.
  target_compile_options(gradus_kernels PRIVATE --generate-code=arch=compute_80,code=sm_90)
endif()

# nvcc builds the models and strategies too, which shows that it can.
set_source_files_properties(${instances} PROPERTIES LANGUAGE CUDA)
target_link_libraries(gradus_gpu PRIVATE gradus::cuda)

foreach(target gradus_gpu gradus_kernels)
  target_compile_options(${target} PRIVATE -Xcompiler=-Wall,-Wextra
                         $<$<BOOL:${GRADUS_BUILD_TESTS}>:--Werror=all-warnings>)
endforeach()

# In what tests/device/bundle makes, a program finds its libraries, and theirs, beside its own folder.
function(gradus_find_libraries_in_bundle target)
  set_target_properties(${target} PROPERTIES BUILD_RPATH $ORIGIN/../lib)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endfunction()
