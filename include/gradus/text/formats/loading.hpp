#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

#include <gradus/io/text_file.hpp>
#include <gradus/text/basics/limits.hpp>
#include <gradus/text/formats/configuring.hpp>
#include <gradus/text/formats/json_document.hpp>
#include <gradus/text/formats/rank_file.hpp>
#include <gradus/text/formats/settings_file.hpp>
#include <gradus/text/formats/tokenizer_json.hpp>
#include <gradus/text/formats/tokenizer_settings.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// Builds a codec from `make_parts()`, and starts the message of any failure with `source`.
template <class Source, class Maker>
std::shared_ptr<const codec> make_codec(const Source& source, Maker make_parts) {
  return reading(source, [&] { return std::make_shared<const codec>(make_parts()); });
}

inline std::filesystem::path tokenizer_file_in(const std::filesystem::path& folder) {
  std::error_code ignored;  // A file that cannot be examined is as good as missing.
  for (const char* name : {"tokenizer.json", "qwen.tiktoken"}) {
    if (std::filesystem::exists(folder / name, ignored)) return folder / name;
  }
  for (const char* name : {"tokenizer.model", "spiece.model", "vocab.json"}) {
    if (std::filesystem::exists(folder / name, ignored)) {
      fail(failure_code::unsupported, folder, ": gradus reads tokenizer.json, and there is only ", name,
           "; loading and saving the tokenizer with transformers writes one");
    }
  }
  fail(failure_code::not_found, folder, ": there is no tokenizer.json or qwen.tiktoken in this folder");
}

inline tokenizer_parts read_parts(const std::filesystem::path& file, tokenizer_class kind) {
  const std::string content = read_text_file(file, max_file_bytes);
  if (file.filename() == "qwen.tiktoken") return reading(file, [&] { return read_qwen_tiktoken(content); });
  if (file.extension() == ".tiktoken") {
    fail(failure_code::invalid_argument, file, ": give its pattern and special tokens to tiktoken::load");
  }
  const tokenizer_document document(content, file);
  // Every class but the generic one reads the vocabulary in Python.
  const number_rounding rounding = kind == tokenizer_class::generic ? number_rounding::twice : number_rounding::once;
  return reading(file, [&] { return read_tokenizer_json(document, rounding); });
}

/// A file stands alone. In a folder, the settings beside it count too.
inline std::shared_ptr<const codec> load_codec(const std::filesystem::path& path) {
  std::error_code ignored;  // Reading the path reports the cause.
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  const std::filesystem::path file = is_folder ? tokenizer_file_in(path) : path;
  const tokenizer_settings settings = is_folder ? read_tokenizer_settings(path) : tokenizer_settings();
  tokenizer_parts parts = read_parts(file, settings.kind);
  return make_codec(file, [&] { return configured(std::move(parts), settings); });
}

}  // namespace gradus::detail::tokenizing
