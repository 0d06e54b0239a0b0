#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/models/packed/packing.hpp>
#include <gradus/models/packed/store.hpp>
#include <gradus/models/packed/writer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// By their names in the packed folder.
using files_to_copy = std::map<std::filesystem::path, std::filesystem::path>;

/// The settings, the tokenizer and the terms of use.
inline files_to_copy files_beside_weights(const packing_source& source) {
  files_to_copy files;
  const auto add_present = [&](const std::filesystem::path& folder, const auto& names) {
    for (const std::string_view name : names) {
      if (std::error_code ignored; is_regular_file(folder / name, ignored)) files[name] = folder / name;
    }
  };
  add_present(source.weights, std::array{"config.json", "generation_config.json"});
  add_present(source.weights, files_only_for_packing);
  add_present(source.text, std::array{tokenizer_file, tiktoken_file});
  add_present(source.text, files_beside_tokenizer);
  return files;
}

inline void copy_into(const std::filesystem::path& folder, const files_to_copy& files) {
  for (const auto& [name, source] : files) {
    const input_file in(source);
    output_file out(folder / name);
    out.write(in.read(0, in.size()));
    out.sync();
  }
}

GRADUS_DEFINITION void report(const pack_options& options, const gradus::hub::progress& now) {
  if (options.cancel.stop_requested()) fail(failure_code::cancelled, "pack: it was cancelled");
  if (options.on_progress) options.on_progress(now);
}

GRADUS_DEFINITION void pack_with(const packing_source& source, const std::filesystem::path& output,
                                 const pack_options& options, task_reference<const packing_load&> load) {
  constexpr index_t most_samples = 4096;
  if (options.calibration_samples < 0 || options.calibration_samples > most_samples)
    fail(failure_code::invalid_argument, "pack: calibration_samples must be between 0 and ", most_samples, ", not ",
         options.calibration_samples);
  const std::filesystem::path& folder = source.weights;
  load_options loading{.generation_config = false, .adapter = source.adapter};
  if (is_packed(folder)) fail(failure_code::invalid_argument, folder, ": it is packed already");
  staged_folder staged(output);

  const auto stage = [&](std::string_view name) {
    return [&options, name](const gradus::hub::progress& now) { report(options, {name, now.done, now.total}); };
  };
  powers_by_matrix powers;
  const bool is_rounded = options.weights == weight_format::q8 || options.weights == weight_format::q6 ||
                          options.weights == weight_format::q4;
  if (is_rounded && options.calibration_samples > 0) {
    loading.weights = weight_format::q8;
    loading.on_progress = stage("reading");
    const auto store = std::make_shared<calibrating_store>(open_weights(folder, loading));
    load({folder, loading, store, true});
    powers = std::move(store->powers);
  }

  loading.weights = options.weights;
  loading.on_progress = stage("rounding");
  const auto store = std::make_shared<packing_store>(open_weights(folder, loading), std::move(powers));
  load({folder, loading, store, false});
  copy_into(staged.path(), files_beside_weights(source));
  output_file weights(staged.path() / packed_format::file);
  store->write(weights, options.weights, [&](index_t done, index_t total) {
    report(options, {"writing", static_cast<std::uint64_t>(done), static_cast<std::uint64_t>(total)});
  });
  load({staged.path(), {.generation_config = false}, nullptr, false});
  staged.finish("config.json");
}

}  // namespace gradus::detail

namespace gradus {

GRADUS_DEFINITION bool is_packed(const std::filesystem::path& folder) {
  return exists(folder / detail::packed_format::file) && detail::packed_store::is_packed(detail::checkpoint(folder));
}

}  // namespace gradus
