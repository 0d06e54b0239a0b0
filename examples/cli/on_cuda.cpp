// The one file that differs between a program that can use a GPU and one that cannot.

#include "cuda_engine.hpp"

#ifdef GRADUS_CLI_WITH_CUDA

#include "device_engine.hpp"

std::unique_ptr<cli::engine> cli::load_cuda_engine(const std::string& folder, const gradus::load_options& options) {
  return load_engine<gradus::gpu<0>>(folder, options);
}

#else

#include <stdexcept>

std::unique_ptr<cli::engine> cli::load_cuda_engine(const std::string& /*folder*/,
                                                   const gradus::load_options& /*options*/) {
  throw std::runtime_error("--device cuda: this program was built without a GPU back end; see GRADUS_WITH_CUDA");
}

#endif
