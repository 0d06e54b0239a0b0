#pragma once

// Writes a model with its weights rounded and laid out once and for all. Needs every package of gradus::gradus.

#include <filesystem>

#include <gradus/models.hpp>
#include <gradus/models/packed/packing.hpp>
#include <gradus/models/packed/sampling.hpp>
#include <gradus/pipeline/folders.hpp>

namespace gradus {

/// Packs a checkpoint, named as for a pipeline, into the folder `output`. That must be new or empty, and is written
/// whole or not at all. It loads like any other model, but by mapping. Name a `Family` to compile that one alone. It
/// also fails as a pipeline's constructor does.
/// \throws invalid_argument if `output` is in use, the model is packed already, or `calibration_samples` is out of its
/// range.
/// \throws unsupported if the family cannot be packed, or cannot write the samples.
/// \throws cancelled if `options.cancel` asks for it.
template <class Family = detail::exposed::any_family>
void pack(const std::filesystem::path& name_or_folder, const std::filesystem::path& output,
          const pack_options& options = {}, const hub::options& fetching = {}) {
  using namespace detail;
  const model_folders source =
      fetch_model(name_or_folder, {.adapter = options.adapter}, fetching, files_only_for_packing);
  pack_with({source.weights, source.loading.adapter, source.text}, output, options, [&](const packing_load& load) {
    const auto model = access::make<pretrained<Family>>(load.folder, load.options, load.store);
    if (load.calibrates) write_samples(model, config_file(load.folder / "config.json"), options);
  });
}

}  // namespace gradus
