#pragma once

#include <memory>
#include <string>

namespace gradus {
struct load_options;
}

namespace cli {

class engine;

/// Throws if the program was built without CUDA.
std::unique_ptr<engine> load_cuda_engine(const std::string& folder, const gradus::load_options& options);

}  // namespace cli
