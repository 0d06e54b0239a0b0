#pragma once

#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "arguments.hpp"

namespace cli {

class engine;

/// By its name, or by its first bytes, since Ollama's store names a file by its hash.
inline bool is_gguf(const std::string& name) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(name, ignored);
  if (name.ends_with(".gguf")) return !is_directory(status);
  std::string magic(4, '\0');
  return is_regular_file(status) && std::ifstream(name, std::ios::binary).read(magic.data(), 4) && magic == "GGUF";
}

/// Throws for a folder that has a GGUF file in place of a checkpoint.
inline void refuse_gguf_folder(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (exists(folder / "config.json", ignored) || exists(folder / "adapter_config.json", ignored)) return;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, ignored)) {
    if (file.extension() == ".gguf") {
      throw std::runtime_error(folder.string() + ": this folder has a GGUF file, and no safetensors checkpoint; give " +
                               file.string() + " itself, which needs a gradus that is built with llama.cpp");
    }
  }
}

std::unique_ptr<engine> load_gguf_engine(const arguments& given, bool f16_cache);

}  // namespace cli
