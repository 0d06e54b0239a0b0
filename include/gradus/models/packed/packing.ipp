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

inline void add_present(files_to_copy& files, const std::filesystem::path& folder,
                        std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::error_code ignored; is_regular_file(folder / name, ignored)) files[name] = folder / name;
  }
}

/// The settings, the tokenizer and the terms of use.
inline files_to_copy files_beside_weights(const packing_source& source) {
  files_to_copy files;
  add_present(files, source.weights,
              {"config.json", "generation_config.json", "preprocessor_config.json", "LICENSE", "LICENSE.txt",
               "LICENSE.md", "NOTICE"});
  add_present(files, source.text,
              {"tokenizer.json", "qwen.tiktoken", "tokenizer_config.json", "added_tokens.json",
               "special_tokens_map.json", "chat_template.jinja", "additional_chat_templates/tool_use.jinja"});
  return files;
}

inline void copy_into(const std::filesystem::path& folder, const files_to_copy& files) {
  for (const auto& [name, source] : files) {
    std::error_code error;
    if (create_directories((folder / name).parent_path(), error); error) fail_on_file(folder / name, error.value());
    const input_file in(source);
    const std::string content = in.read(0, in.size());
    output_file out(folder / name);
    out.write(std::as_bytes(std::span(content)));
    out.finish();
  }
}

GRADUS_DEFINITION void report(const pack_options& options, const gradus::hub::progress& now) {
  if (options.cancel.stop_requested()) fail(failure_code::cancelled, "pack: it was cancelled");
  if (options.progress) options.progress(now);
}

GRADUS_DEFINITION void pack_with(const packing_source& source, const std::filesystem::path& output,
                                 const pack_options& options, task_reference<const packing_load&> load) {
  constexpr index_t most_samples = 4096;
  if (options.samples < 0 || options.samples > most_samples)
    fail(failure_code::invalid_argument, "pack: samples must be between 0 and ", most_samples, ", not ",
         options.samples);
  const std::filesystem::path& folder = source.weights;
  load_options loading{.generation_config = false, .adapter = source.adapter};
  if (is_packed(folder)) fail(failure_code::invalid_argument, folder, ": it is packed already");
  staged_folder staged(output);

  const auto stage = [&](std::string_view name) {
    return [&options, name](index_t done, index_t total) {
      report(options, {name, static_cast<std::uint64_t>(done), static_cast<std::uint64_t>(total)});
    };
  };
  powers_by_matrix powers;
  const bool is_rounded = options.weights == weight_format::q8 || options.weights == weight_format::q6 ||
                          options.weights == weight_format::q4;
  if (is_rounded && options.samples > 0) {
    loading.weights = weight_format::q8;
    loading.progress = stage("reading");
    const auto store = std::make_shared<calibrating_store>(open_weights(folder, loading));
    load({folder, loading, store, true});
    powers = std::move(store->powers);
  }

  loading.weights = options.weights;
  loading.progress = stage("rounding");
  const auto store = std::make_shared<packing_store>(open_weights(folder, loading), std::move(powers));
  load({folder, loading, store, false});
  copy_into(staged.path(), files_beside_weights(source));
  output_file weights(staged.path() / packed_format::file);
  store->write(weights, options.weights, stage("writing"));
  load({staged.path(), {.generation_config = false}, nullptr, false});
  staged.finish("config.json");
}

}  // namespace gradus::detail

namespace gradus {

GRADUS_DEFINITION bool is_packed(const std::filesystem::path& folder) {
  return exists(folder / detail::packed_format::file) && detail::packed_store::is_packed(detail::checkpoint(folder));
}

}  // namespace gradus
