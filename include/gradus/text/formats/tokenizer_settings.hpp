#pragma once

// What tokenizer_config.json, special_tokens_map.json, added_tokens.json and config.json say of a tokenizer, with the
// precedence that transformers gives them.

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/io/mapped_file.hpp>
#include <gradus/text/basics/limits.hpp>
#include <gradus/text/formats/json_fields.hpp>
#include <gradus/text/formats/settings_file.hpp>
#include <gradus/text/formats/tokenizer_class.hpp>
#include <gradus/text/parts/added_tokens.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

struct tokenizer_settings {
  tokenizer_class kind = tokenizer_class::generic;

  /// `bos_token` and the like. This and the next have no ids, and are in the order in which new ones are given out.
  std::vector<std::pair<std::string, added_token>> named_tokens{};
  std::vector<added_token> extra_tokens{};
  std::map<token_id, added_token> numbered_tokens{};
  bool numbered_tokens_win = false;  ///< Over the added tokens of tokenizer.json.

  bool add_prefix_space = false;
  bool legacy = false;
  bool split_special_tokens = false;
  bool fix_mistral_regex = false;
  bool sanitize_control_tokens = false;
  std::optional<std::set<std::string, std::less<>>> chat_control_tokens{};
};

/// An object with the text as its `content`.
inline added_token read_added_token(const json_field& entry, bool is_special) {
  return {.content = entry["content"].short_text(),
          .special = is_special,
          .normalized = entry["normalized"].flag(!is_special),
          .single_word = entry["single_word"].flag(),
          .strip_left = entry["lstrip"].flag(),
          .strip_right = entry["rstrip"].flag()};
}

inline added_token read_special_token(const json_field& entry) {
  return entry.is_object() ? read_added_token(entry, true)
                           : added_token{.content = entry.short_text(), .special = true};
}

inline std::vector<std::pair<std::string, added_token>> read_named_tokens(const json_field& config) {
  constexpr std::array<std::string_view, 7> usual{"bos_token", "eos_token", "unk_token", "sep_token",
                                                  "pad_token", "cls_token", "mask_token"};
  std::vector<std::pair<std::string, added_token>> tokens;
  const auto add = [&](std::string_view name, const json_field& entry) {
    if (entry.exists()) tokens.emplace_back(name, read_special_token(entry));
    if (tokens.size() > max_named_tokens) {
      fail(failure_code::limit_exceeded, "more than ", max_named_tokens, " special tokens have a name");
    }
  };
  for (const std::string_view name : usual) add(name, config[name]);
  for (const auto& [name, entry] : config.members()) {
    const bool is_token = entry.is_text() || (entry.is_object() && entry["content"].is_text());  // Not add_bos_token.
    if (is_token && name.ends_with("_token") && std::ranges::find(usual, name) == usual.end()) add(name, entry);
  }
  if (const json_field extra = config["extra_special_tokens"]; extra.is_object()) {
    for (const auto& [name, entry] : extra.members()) add(name, entry);
  }
  return tokens;
}

inline const char* extra_tokens_key(const json_field& config) {
  const json_field newer = config["extra_special_tokens"];
  return newer.is_list() && !newer.elements().empty() ? "extra_special_tokens" : "additional_special_tokens";
}

inline std::vector<added_token> read_extra_tokens(const json_field& config, tokenizer_class kind) {
  const json_field list = config[extra_tokens_key(config)];
  std::vector<added_token> tokens;
  const auto add_series = [&](std::string_view stem, token_id first, const json_field& end) {
    if (std::cmp_greater(end.count(), max_list_entries)) end.reject(concat("at most ", max_list_entries));
    for (token_id n = first; n < end.count(); ++n) tokens.push_back({.content = concat(stem, n, '>'), .special = true});
  };
  if (list.exists()) {
    for (const json_field& entry : list.elements()) tokens.push_back(read_special_token(entry));
  } else if (kind == tokenizer_class::t5) {
    add_series("<extra_id_", 0, config["extra_ids"]);
  } else if (kind == tokenizer_class::pegasus) {
    if (config["mask_token_sent"].exists()) tokens.push_back(read_special_token(config["mask_token_sent"]));
    add_series("<unk_", 2, config["offset"]);
  }
  return tokens;
}

inline std::map<token_id, added_token> read_added_tokens_decoder(const json_field& decoder) {
  std::map<token_id, added_token> tokens;
  for (const auto& [key, entry] : decoder.members()) {
    token_id id = no_token;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    if (error != std::errc() || end != key.data() + key.size() || id < 0) decoder.reject("an object with ids as keys");
    tokens[id] = read_added_token(entry, entry["special"].flag());
  }
  return tokens;
}

/// added_tokens.json has only texts and ids. A token is special there if the other files say so.
inline std::map<token_id, added_token> read_added_tokens_file(const json_field& file,
                                                              const tokenizer_settings& settings) {
  std::set<std::string_view> special;
  for (const auto& [name, token] : settings.named_tokens) special.insert(token.content);
  for (const added_token& token : settings.extra_tokens) special.insert(token.content);
  std::map<token_id, added_token> tokens;
  for (const auto& [content, id] : file.members()) {
    const bool is_special = special.contains(content);
    tokens[id.count()] = {.content = std::string(content), .special = is_special, .normalized = !is_special};
  }
  return tokens;
}

inline tokenizer_settings read_settings(const json_field& config, tokenizer_class kind, std::string_view model_type) {
  if (config["fast_tokenizer_files"].exists()) {
    fail(failure_code::unsupported, "fast_tokenizer_files is not supported; load one of those files by its path");
  }
  tokenizer_settings settings{.kind = kind,
                              .named_tokens = read_named_tokens(config),
                              .extra_tokens = read_extra_tokens(config, kind),
                              .numbered_tokens = read_added_tokens_decoder(config["added_tokens_decoder"]),
                              .numbered_tokens_win = config["added_tokens_decoder"].exists(),
                              .add_prefix_space = config["add_prefix_space"].flag(kind == tokenizer_class::llama),
                              .legacy = config["legacy"].flag(),
                              .split_special_tokens = config["split_special_tokens"].flag(),
                              .fix_mistral_regex = config["fix_mistral_regex"].flag() && model_type == "mistral",
                              .sanitize_control_tokens = config["sanitize_control_tokens"].flag()};
  if (const json_field listed = config["chat_control_tokens"]; listed.exists()) {
    auto& tokens = settings.chat_control_tokens.emplace();
    for (const json_field& token : listed.elements()) tokens.emplace(token.text());
  }
  return settings;
}

/// The older file wins for a named token. Its list joins the config's under the newer name, and yields under the older.
inline void lay_special_tokens_map_over(nlohmann::json& config, nlohmann::json older) {
  if (config.contains("additional_special_tokens")) older.erase("additional_special_tokens");
  if (const auto list = older.find("extra_special_tokens"); list != older.end() && list->is_array()) {
    const nlohmann::json own = config.value(extra_tokens_key(json_field(config)), nlohmann::json());
    if (own.is_array()) list->insert(list->begin(), own.begin(), own.end());
  }
  config.update(older);
}

/// Many checkpoints with Llama 3's kind of tokenizer declare the class of Llama 2's.
inline bool spells_bytes_as_letters(const std::filesystem::path& file) {
  return is_listed(file) && mapped_file(file).bytes().find("\"ByteLevel\"") != std::string_view::npos;
}

inline tokenizer_settings read_tokenizer_settings(const std::filesystem::path& folder) {
  const nlohmann::json model = read_object_if_any(folder / "config.json");
  nlohmann::json config = read_object_if_any(folder / "tokenizer_config.json");
  const auto text_of = [](const nlohmann::json& file, std::string_view key) {
    const json_field field = json_field(file)[key];
    return field.is_text() ? field.text() : std::string_view();
  };
  const std::string_view model_type = text_of(model, "model_type");
  const std::string_view declared = text_of(config, "tokenizer_class");
  tokenizer_class kind = class_for(model_type, declared.empty() ? text_of(model, "tokenizer_class") : declared);
  if (kind == tokenizer_class::llama && spells_bytes_as_letters(folder / "tokenizer.json")) {
    kind = tokenizer_class::generic;
  }

  // A config that lists the added tokens itself is new enough to replace both older files.
  const bool stands_alone = json_field(config)["added_tokens_decoder"].exists();
  const bool has_map = !stands_alone && is_listed(folder / "special_tokens_map.json");
  if (has_map) lay_special_tokens_map_over(config, read_object_if_any(folder / "special_tokens_map.json"));
  const nlohmann::json defaults = default_settings_of(kind);
  config.insert(defaults.begin(), defaults.end());

  tokenizer_settings settings =
      reading(concat(folder / "tokenizer_config.json", has_map ? " or special_tokens_map.json" : ""),
              [&] { return read_settings(json_field(config), kind, model_type); });
  if (!stands_alone) {
    const std::filesystem::path path = folder / "added_tokens.json";
    const nlohmann::json file = read_object_if_any(path);
    settings.numbered_tokens = reading(path, [&] { return read_added_tokens_file(json_field(file), settings); });
  }
  return settings;
}

}  // namespace gradus::detail::tokenizing
