#pragma once

// From messages as clients of OpenAI's API write them, to messages as chat templates read them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/input.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail {

/// An object that keeps its keys in order takes quadratic time to read, so a stranger's may not have many.
inline nlohmann::ordered_json parse_foreign_json(std::string_view text, const std::string& source) {
  constexpr std::size_t max_members = 4096;
  std::vector<std::size_t> members;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_string = !in_string;
    if (in_string) {
      i += text[i] == '\\' ? 1 : 0;
    } else if (text[i] == '{') {
      members.push_back(0);
    } else if (text[i] == '}' && !members.empty()) {
      members.pop_back();
    } else if (text[i] == ':' && !members.empty() && ++members.back() > max_members) {
      fail(failure_code::limit_exceeded, source, ": an object has more than ", max_members, " members");
    }
  }
  return gradus::parse_json(text, source);
}

class message_converter {
 public:
  using json = nlohmann::ordered_json;

  /// For a template that does not write past calls, they are spelt out in `format`, as part of the content.
  message_converter(const reply_format& format, bool template_writes_calls)
      : format_(format), template_writes_calls_(template_writes_calls) {}

  json operator()(const json& messages) {
    if (!messages.is_array() || messages.empty())
      fail(failure_code::invalid_argument, "messages: must be a list of at least one message");
    json all = json::array();
    for (const json& message : messages) {
      place_ = concat("messages[", all.size(), ']');
      all.push_back(converted(message));
    }
    return all;
  }

 private:
  [[noreturn]] void reject(std::string_view cause) const { fail(failure_code::invalid_argument, place_, ": ", cause); }

  [[nodiscard]] json converted(json message) const {
    if (!message.contains("role") || !message["role"].is_string()) reject("a message is an object with a role");
    if (message["role"] == "developer") message["role"] = "system";
    std::string content = text_of(message["content"]);

    json calls = std::move(message["tool_calls"]);
    message.erase("tool_calls");
    if (!calls.is_null() && !calls.is_array()) reject("tool_calls must be a list");
    for (json& call : calls) parse_arguments(call);
    if (!calls.empty() && template_writes_calls_) message["tool_calls"] = calls;
    if (!calls.empty() && !template_writes_calls_) content += spelt_out(calls);
    share_reasoning(message, content.empty() || calls.empty());
    message["content"] = std::move(content);
    return message;
  }

  /// Clients and templates know it under three names. gpt-oss's template refuses its own beside a call's content.
  static void share_reasoning(json& message, bool as_thinking) {
    for (const char* name : {"reasoning_content", "reasoning"}) {
      const json reasoning = message.value(name, json());
      if (!reasoning.is_string()) continue;
      message.update({{"reasoning_content", reasoning}, {"reasoning", reasoning}});
      if (as_thinking) message.emplace("thinking", json(reasoning));
    }
  }

  [[nodiscard]] std::string text_of(const json& content) const {
    if (content.is_string()) return content.get<std::string>();
    if (!content.is_null() && !content.is_array()) reject("the content must be a string or a list of parts");
    std::string text;
    for (const json& part : content) {
      if (!part.contains("text") || !part["text"].is_string()) reject("only parts of the type text are supported");
      text += concat(text.empty() ? "" : "\n", part["text"].get_ref<const std::string&>());
    }
    return text;
  }

  void parse_arguments(json& call) const {
    if (!call.contains("function") || !call["function"].contains("name") || !call["function"]["name"].is_string())
      reject("a tool call needs a function with a name");
    json& arguments = call["function"]["arguments"];
    if (arguments.is_null() || (arguments.is_string() && trimmed(arguments.get_ref<const std::string&>()).empty()))
      arguments = json::object();
    if (arguments.is_string()) arguments = parse_foreign_json(arguments.get<std::string>(), place_ + ": arguments");
    if (!arguments.is_object()) reject("the arguments of a tool call must be a JSON object");
  }

  [[nodiscard]] std::string spelt_out(const json& calls) const {
    using enum call_syntax;
    if (std::ranges::count(std::array{object, list, named, python}, format_.calls) == 0)
      reject("the chat template has no place for tool calls");
    const std::string open = format_.bare_call ? "" : format_.call_open;
    const bool is_list = format_.calls == list || format_.calls == python;
    std::string text;
    for (const json& call : calls) {
      if (!text.empty()) text += is_list ? ", " : format_.call_close + open;
      text += spelt_out(call["function"]["name"].get<std::string>(), call["function"]["arguments"]);
    }
    return concat(open, is_list ? "[" : "", text, is_list ? "]" : "", format_.call_close);
  }

  [[nodiscard]] std::string spelt_out(const std::string& name, const json& arguments) const {
    if (format_.calls == call_syntax::named) return concat(name, format_.before_arguments, arguments.dump());
    if (format_.calls != call_syntax::python)
      return concat(R"({"name": )", json(name).dump(), ", \"", format_.before_arguments, "\": ", arguments.dump(), '}');
    std::string text;
    for (const auto& each : arguments.items())
      text += concat(text.empty() ? "" : ", ", each.key(), '=', each.value().dump());
    return concat(name, '(', text, ')');
  }

  const reply_format& format_;
  bool template_writes_calls_;
  std::string place_;
};

}  // namespace gradus::detail
