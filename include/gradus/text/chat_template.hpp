#pragma once

// Turns a conversation into the prompt that a model was trained on, by the model's own Jinja template.

#include <algorithm>
#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

#include <gradus/io/text_file.hpp>
#include <gradus/text/jinja/chat_files.hpp>
#include <gradus/text/jinja/program.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {

struct chat_message {
  std::string role;
  std::string content;
};

struct chat_options {
  bool add_generation_prompt = true;   ///< Whether the prompt ends with the start of the assistant's turn.
  nlohmann::ordered_json variables{};  ///< An object: `tools`, `enable_thinking`, `date_string` and the like.
};

/// Renders as transformers' `apply_chat_template` does, byte for byte, or fails. Immutable: copies are cheap, and
/// threads may share one. The prompt holds its own special tokens, so encode it without adding any.
class chat_template {
 public:
  /// `variables` is an object that every rendering sees, such as `{{"bos_token", "<s>"}}`.
  explicit chat_template(std::string_view source, nlohmann::ordered_json variables = {})
      : chat_template(programs{detail::jinja::program(detail::without_byte_order_mark(source, origin), origin),
                               std::nullopt, std::move(variables)}) {
    check_variables(programs_->variables);
  }

  /// The template of a checkpoint with its special tokens, or nothing if it has no template.
  static std::optional<chat_template> load(const std::filesystem::path& folder) {
    programs found = detail::jinja::read_chat_programs(folder);
    if (!found.usual && !found.with_tools) return std::nullopt;
    return chat_template(std::move(found));
  }

  [[nodiscard]] std::string render(std::span<const chat_message> messages, const chat_options& options = {}) const {
    json list = json::array();
    for (const auto& [role, content] : messages) list.push_back({{"role", role}, {"content", content}});
    return render(list, options);
  }

  /// For messages with more than a role and a text, such as tool calls. It is a template so that a braced list,
  /// which JSON would read in a way of its own, does not convert.
  template <std::same_as<nlohmann::ordered_json> Json>
  [[nodiscard]] std::string render(const Json& messages, const chat_options& options = {}) const {
    return render_json(messages, options);
  }

 private:
  using json = nlohmann::ordered_json;
  using programs = detail::jinja::chat_programs;
  static constexpr const char* origin = "chat template";

  explicit chat_template(programs parsed) : programs_(std::make_shared<const programs>(std::move(parsed))) {}

  static void check_variables(const json& variables) {
    if (!variables.is_null() && !variables.is_object()) {
      detail::fail(failure_code::invalid_argument, origin, ": the variables must be a JSON object, but their type is ",
                   variables.type_name());
    }
    for (const char* name : {"messages", "add_generation_prompt"}) {
      if (variables.contains(name)) {
        detail::fail(failure_code::invalid_argument, origin, ": '", name, "' is an argument, not one of the variables");
      }
    }
  }

  [[nodiscard]] std::string render_json(const json& messages, const chat_options& options) const {
    if (!messages.is_array() ||
        !std::all_of(messages.begin(), messages.end(), [](const json& message) { return message.is_object(); })) {
      detail::fail(failure_code::invalid_argument, origin, ": the messages must be a JSON array of objects");
    }
    check_variables(options.variables);

    const json none;
    const json adds_prompt = options.add_generation_prompt;
    detail::jinja::variable_list variables{
        {"messages", &messages}, {"add_generation_prompt", &adds_prompt}, {"tools", &none}, {"documents", &none}};
    bool has_tools = false;
    for (const json* object : {&programs_->variables, &options.variables}) {
      for (auto entry = object->begin(); entry != object->end(); ++entry) {
        variables.emplace_back(entry.key(), &*entry);
        if (entry.key() == "tools") has_tools = !entry->is_null();
      }
    }

    const auto& chosen = has_tools && programs_->with_tools ? programs_->with_tools : programs_->usual;
    if (!chosen) detail::fail(failure_code::invalid_argument, origin, ": this model has one only for use with tools");
    return chosen->render(variables);
  }

  std::shared_ptr<const programs> programs_;
};

}  // namespace gradus
