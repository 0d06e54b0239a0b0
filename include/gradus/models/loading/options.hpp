#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include <gradus/io/hub/options.hpp>
#include <gradus/types/extents.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus {

/// How to load a checkpoint.
struct load_options {
  weight_format weights = weight_format::stored;  ///< The format in which the weights are held.
  bool generation_config = true;    ///< If false, only the special tokens are taken from the checkpoint's settings.
  std::filesystem::path adapter{};  ///< The folder of a LoRA adapter, to merge in. A pipeline takes a hub name too.
  activation_format activations = activation_format::f32;  ///< The format of a matrix product's inputs.

  /// Called on the loading thread with the bytes of the checkpoint that have been read, and "reading" as the `file`.
  /// The last call has `done == total`. What it throws ends the load. `hub::progress_bar` draws it.
  std::function<void(const hub::progress&)> on_progress{};
};

namespace detail {

inline void report_reading(const decltype(load_options::on_progress)& listener, index_t done, index_t total) {
  if (listener) listener({"reading", static_cast<std::uint64_t>(done), static_cast<std::uint64_t>(total)});
}

}  // namespace detail
}  // namespace gradus
