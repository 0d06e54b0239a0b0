#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>

#include <gradus/io/hub/options.hpp>
#include <gradus/io/model_files.hpp>
#include <gradus/models/loading/weight_source.hpp>

namespace gradus {

/// The settings of `pack`.
struct pack_options {
  weight_format weights = weight_format::q4;  ///< The format of the packed weights.
  std::filesystem::path adapter{};            ///< A LoRA adapter to merge in: a folder, or a name on the hub.

  /// How many texts the model writes to calibrate `q8`, `q6` or `q4`. With 0, they are rounded as `load` rounds them.
  index_t calibration_samples = 24;

  /// Its `file` names the stage: "reading", "calibrating", "rounding" or "writing". `hub::progress_bar` draws it.
  std::function<void(const hub::progress&)> on_progress{};
  std::stop_token cancel{};  ///< A stopped call fails as `cancelled`, and leaves nothing behind.
};

/// Whether a model's folder holds packed weights.
bool is_packed(const std::filesystem::path& folder);

namespace detail {

struct packing_source {
  std::filesystem::path weights, adapter, text;
};

/// One of the times that packing loads its model.
struct packing_load {
  std::filesystem::path folder;
  load_options options;
  std::shared_ptr<weight_store> store;
  bool calibrates;
};

/// Tells of progress, and fails if the call was cancelled.
void report(const pack_options& options, const gradus::hub::progress& now);

/// All of `pack` that does not depend on the family.
void pack_with(const packing_source& source, const std::filesystem::path& output, const pack_options& options,
               task_reference<const packing_load&> load);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/packed/packing.ipp>
#endif
