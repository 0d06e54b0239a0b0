#pragma once

// Writes a model with its weights rounded and laid out once and for all. Needs what <gradus/models.hpp> does.

#include <filesystem>
#include <memory>
#include <utility>

#include <gradus/models.hpp>
#include <gradus/models/packed/packing.hpp>
#include <gradus/models/packed/sampling.hpp>

namespace gradus {

/// Packs the checkpoint in `source` into the folder `output`, which must be new or empty, and is written whole or not
/// at all. It loads like any other model, but by mapping. Name a `Family` to compile that one alone.
template <class Family = detail::exposed::any_family>
void pack(const std::filesystem::path& source, const std::filesystem::path& output, const pack_options& options = {}) {
  using namespace detail;
  pack_with(source, output, options, [&](const packing_load& load) {
    const auto model = access::make<pretrained<Family>>(load.folder, load.options, load.store);
    if (load.calibrates) write_samples(model, config_file(load.folder / "config.json"), options);
  });
}

}  // namespace gradus
