#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "arguments.hpp"

namespace cli {

class engine;

inline bool is_gguf(const std::string& name) { return name.ends_with(".gguf") && !std::filesystem::is_directory(name); }

std::unique_ptr<engine> load_gguf_engine(const arguments& given, bool f16_cache);

}  // namespace cli
