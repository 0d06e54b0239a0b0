#pragma once

#include <algorithm>
#include <utility>

#include <gradus/text/chat_template.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/types/linkage.hpp>
#include <gradus/types/strings.hpp>

namespace gradus {
namespace detail {

/// What a template makes of the first messages of a chat with one tool call, or nothing if it refuses them.
inline std::string rendered_sample(const chat_template& chat, std::ptrdiff_t count) {
  using json = nlohmann::ordered_json;
  const json messages = json::parse(R"([
      {"role": "user", "content": "?"},
      {"role": "assistant", "content": "", "tool_calls": [{"id": "call00001", "type": "function",
                                                           "function": {"name": "f", "arguments": {"x": "PAST_CALL"}}}]},
      {"role": "tool", "tool_call_id": "call00001", "name": "f", "content": "!"}])");
  const json variables = json::parse(R"({"tools": [{"type": "function", "function": {
      "name": "f", "description": "OFFERED_TOOL",
      "parameters": {"type": "object", "properties": {"x": {"type": "string", "description": ""}}}}}]})");
  try {
    return chat.render(json(messages.begin(), messages.begin() + count), {.variables = variables});
  } catch (const failure&) {
    return {};
  }
}

/// Whether `marker` stands somewhere before `next`, with only blanks between them.
inline bool has_marker_before(std::string_view text, std::string_view marker, std::string_view next) {
  for (std::size_t at = 0; (at = text.find(marker)) != std::string_view::npos;) {
    text.remove_prefix(at + marker.size());
    if (trimmed(text).starts_with(next)) return true;
  }
  return false;
}

inline reply_format call_format_in(std::string_view sample, const tokenizer& words) {
  using enum call_syntax;
  const auto has = [&](std::string_view marker, std::string_view next) {
    return has_marker_before(sample, marker, next);
  };
  if (has(harmony::start, harmony::name) || has(harmony::name, "commentary")) {
    return {.reasoning_open = concat(harmony::name, "analysis", harmony::body),
            .reasoning_close = std::string(harmony::end),
            .calls = call_syntax::channels};
  }
  if (!has("OFFERED_TOOL", "")) return {};
  if (has("<tool_call>", "<function="))
    return {.calls = tags, .call_open = "<tool_call>", .call_close = "</tool_call>"};
  if (has("<|tool_call>", "call:")) return {.calls = braces, .call_open = "<|tool_call>", .call_close = "<tool_call|>"};
  if (words.find("<|tool_call_start|>"))
    return {.calls = python, .call_open = "<|tool_call_start|>", .call_close = "<|tool_call_end|>"};
  if (has("<tool_call>", "{")) return {.calls = object, .call_open = "<tool_call>", .call_close = "</tool_call>"};
  if (has("<tool_call>", "[")) return {.calls = list, .call_open = "<tool_call>", .call_close = "</tool_call>"};
  if (has("[TOOL_CALLS]", "[")) return {.calls = list, .call_open = "[TOOL_CALLS]"};
  if (has("[TOOL_CALLS]", "f[ARGS]"))
    return {.calls = named, .call_open = "[TOOL_CALLS]", .before_arguments = "[ARGS]"};
  if (has("<|tool_call|>", "")) return {.calls = list, .call_open = "<|tool_call|>"};
  if (has(R"({"name": "f",)", R"("parameters")"))
    return {.calls = object, .call_open = "<|python_tag|>", .before_arguments = "parameters", .bare_call = true};
  return {};
}

GRADUS_DEFINITION bool writes_past_calls(const chat_template& chat) {
  return rendered_sample(chat, 3).find("PAST_CALL") != std::string::npos;
}

}  // namespace detail

GRADUS_DEFINITION reply_format reply_format::of(const chat_template& chat, const tokenizer& words) {
  const std::string sample = detail::rendered_sample(chat, 1) + detail::rendered_sample(chat, 3);
  reply_format format = detail::call_format_in(sample, words);
  if (format.calls == call_syntax::channels) return format;
  for (const auto& [open, close] :
       {std::pair{"[THINK]", "[/THINK]"}, {"<think>", "</think>"}, {"<|channel>thought", "<channel|>"}}) {
    if (!words.find(close) && !words.find(open) && sample.find(open) == std::string::npos) continue;
    format.reasoning_open = open;
    format.reasoning_close = close;
  }
  return format;
}

GRADUS_DEFINITION reply_format reply_format::after(std::string_view prompt) const {
  reply_format format = *this;
  prompt = detail::trimmed(prompt);
  if (prompt.ends_with(reasoning_close)) format.reasoning_open = format.reasoning_close = "";
  format.starts_in_reasoning = !format.reasoning_open.empty() && prompt.ends_with(reasoning_open);
  return format;
}

GRADUS_DEFINITION std::vector<token_id> reply_format::special_markers(const vocabulary& tokens) const {
  using namespace detail;
  std::string markers = concat(reasoning_open, '\n', reasoning_close, '\n', call_open, '\n', call_close, '\n');
  if (calls == call_syntax::named) markers += before_arguments;
  if (calls == call_syntax::braces) markers += braces_quote;
  if (calls == call_syntax::channels)
    markers += concat(harmony::start, harmony::name, harmony::constraint, harmony::body, harmony::end);
  std::vector<token_id> ids;
  for (token_id id = 0; std::cmp_less(id, tokens.size()); ++id) {
    if (tokens.is_special(id) && tokens[id].size() > 1 && markers.find(tokens[id]) != std::string::npos)
      ids.push_back(id);
  }
  return ids;
}

}  // namespace gradus
