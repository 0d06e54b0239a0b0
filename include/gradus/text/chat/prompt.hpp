#pragma once

// One call of a chat template: its arguments checked, and made into the template's variables.

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/chat/files.hpp>
#include <gradus/text/chat/messages.hpp>
#include <gradus/text/chat/plain_content.hpp>
#include <gradus/text/jinja/program.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::chatting {

inline constexpr const char* origin = "chat template";

inline void check_list_of_objects(std::string_view name, const nlohmann::ordered_json& list) {
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), [](const auto& item) { return item.is_object(); })) {
    fail(failure_code::invalid_argument, origin, ": the ", name, " must be a JSON array of objects");
  }
}

inline void check_variables(const nlohmann::ordered_json& variables) {
  if (!variables.is_null() && !variables.is_object()) {
    fail(failure_code::invalid_argument, origin, ": the variables must be a JSON object, but their type is ",
         variables.type_name());
  }
  for (const char* name : {"messages", "add_generation_prompt", "continue_final_message"}) {
    if (variables.contains(name)) {
      fail(failure_code::invalid_argument, origin, ": '", name, "' is an argument, not one of the variables");
    }
  }
  for (const char* name : {"tools", "documents"}) {
    if (variables.contains(name) && !variables[name].is_null()) check_list_of_objects(name, variables[name]);
  }
}

enum class prompt_ending { last_message, generation_prompt, inside_last_message };

/// The arguments must outlive it. They are not copied, since a copy would recurse before their depth is checked.
class prompt {
 public:
  using json = nlohmann::ordered_json;

  prompt(const chat_programs& chat, const json& messages, const json& variables, prompt_ending ending)
      : chat_(chat), messages_(messages), variables_(variables), ending_(ending) {
    check_list_of_objects("messages", messages);
    check_variables(variables);
    jinja::reset_work();
  }

  [[nodiscard]] std::string text() const { return render(nullptr); }

  [[nodiscard]] std::vector<token_id> plain_ids(const tokenizer& words) const {
    const plain_content plain(words, [&](std::string_view token) {
      if (chat_.control_tokens) return chat_.control_tokens->contains(token);
      return !jinja::strip(token).empty() && chosen().spells(token);  // To a template, a line break is only text.
    });
    return plain.encode(render(&plain));
  }

 private:
  [[nodiscard]] const program& chosen() const {
    const json& source = variables_.contains("tools") ? variables_ : chat_.variables;
    const bool has_tools = source.contains("tools") && !source["tools"].is_null();
    const auto& found = has_tools && chat_.with_tools ? chat_.with_tools : chat_.usual;
    if (!found) fail(failure_code::invalid_argument, origin, ": this model has one only for use with tools");
    return *found;
  }

  [[nodiscard]] std::string render(const plain_content* plain) const {
    const program& source = chosen();
    const auto read_given = [&](std::string_view name, const json& data) {
      const value read = source.read_variable(name, data);
      return plain != nullptr ? plain->marked(read) : read;
    };
    values messages;
    for (const json& message : messages_) {
      messages.emplace_back(prepared(jinja::entries_in(read_given("messages", message))));
    }
    std::optional<open_ending> open;
    if (ending_ == prompt_ending::inside_last_message) open.emplace(messages);

    jinja::scope top;
    top.set("messages", std::move(messages));
    top.set("add_generation_prompt", ending_ == prompt_ending::generation_prompt);
    top.set("tools", jinja::none{});
    top.set("documents", jinja::none{});
    for (auto entry = chat_.variables.begin(); entry != chat_.variables.end(); ++entry) {
      top.set(entry.key(), source.read_variable(entry.key(), *entry));
    }
    for (auto entry = variables_.begin(); entry != variables_.end(); ++entry) {
      top.set(entry.key(), read_given(entry.key(), *entry));
    }
    std::string whole = source.render(std::move(top));
    return open ? open->cut(std::move(whole)) : std::move(whole);
  }

  const chat_programs& chat_;
  const json& messages_;
  const json& variables_;
  prompt_ending ending_;
};

}  // namespace gradus::detail::chatting
