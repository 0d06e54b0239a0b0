#pragma once

#include <filesystem>
#include <functional>

#include <gradus/types/extents.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus {

struct load_options {
  weight_format weights = weight_format::stored;
  bool generation_config = true;    ///< If false, only the special tokens are taken from the checkpoint's settings.
  std::filesystem::path adapter{};  ///< The folder of a LoRA adapter, to merge in. A pipeline takes a hub name too.
  activation_format activations = activation_format::f32;

  /// Called on the loading thread with the bytes of the checkpoint that have been read. The last call has `done ==
  /// total`. What it throws ends the load.
  std::function<void(index_t done, index_t total)> progress{};
};

}  // namespace gradus
