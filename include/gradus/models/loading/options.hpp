#pragma once

#include <filesystem>

#include <gradus/types/weight_format.hpp>

namespace gradus {

struct load_options {
  weight_format weights = weight_format::stored;
  bool generation_config = true;    ///< If false, only the special tokens are taken from the checkpoint's settings.
  std::filesystem::path adapter{};  ///< The folder of a LoRA adapter, to merge in. A pipeline takes a hub name too.
};

}  // namespace gradus
