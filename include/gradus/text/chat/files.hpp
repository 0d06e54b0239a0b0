#pragma once

// Where a checkpoint keeps its chat templates and the special tokens that they print.

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

#include <gradus/io/text_file.hpp>
#include <gradus/text/formats/settings_file.hpp>
#include <gradus/text/formats/tokenizer_settings.hpp>
#include <gradus/text/jinja/program.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::chatting {

using jinja::program;

struct chat_programs {
  std::optional<program> usual{};
  std::optional<program> with_tools{};
  nlohmann::ordered_json variables{};
  bool keeps_content_plain = false;

  /// The added tokens, beside the special ones, that plain content may not spell. By default, those in the template.
  std::optional<std::set<std::string, std::less<>>> control_tokens{};
};

inline std::optional<program> read_program_if_any(const std::filesystem::path& path) {
  if (!tokenizing::is_listed(path)) return std::nullopt;
  tokenizing::check_settings_size(path);
  return program(read_text_file(path), path.string());
}

/// The string under a key, or null.
inline const std::string* string_at(const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() ? found->get_ptr<const std::string*>() : nullptr;
}

inline void add_templates(const nlohmann::json& config, const std::filesystem::path& path, chat_programs& chat) {
  const auto entry = config.find("chat_template");
  if (entry == config.end() || entry->is_null()) return;
  if (entry->is_string()) {
    chat.usual.emplace(entry->get_ref<const std::string&>(), concat(path, ": chat_template"));
    return;
  }
  for (const nlohmann::json& item : *entry) {
    const std::string* name = string_at(item, "name");
    const std::string* source = string_at(item, "template");
    if (name == nullptr || source == nullptr) {
      fail(failure_code::bad_format, path, ": chat_template is neither a string nor a list of {name, template}");
    }
    if (*name != "default" && *name != "tool_use") continue;
    (*name == "default" ? chat.usual : chat.with_tools).emplace(*source, concat(path, ": chat_template ", *name));
  }
  if (!entry->empty() && !chat.usual && !chat.with_tools) {
    fail(failure_code::unsupported, path, ": no chat template is named 'default' or 'tool_use'");
  }
}

inline chat_programs read_chat_programs(const std::filesystem::path& folder) {
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
    fail(failure_code::not_found, folder, ": no such folder");
  }
  chat_programs chat{read_program_if_any(folder / "chat_template.jinja"),
                     read_program_if_any(folder / "additional_chat_templates/tool_use.jinja")};
  const std::filesystem::path config_path = folder / "tokenizer_config.json";
  if (!chat.usual && !chat.with_tools) add_templates(tokenizing::read_object_if_any(config_path), config_path, chat);

  tokenizing::tokenizer_settings settings = tokenizing::read_tokenizer_settings(folder);
  for (const auto& [name, token] : settings.named_tokens) chat.variables[name] = token.content;
  chat.keeps_content_plain = settings.sanitize_control_tokens;
  chat.control_tokens = std::move(settings.chat_control_tokens);
  return chat;
}

}  // namespace gradus::detail::chatting
