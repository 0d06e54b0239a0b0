#pragma once

#include <algorithm>
#include <array>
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

inline reply_format call_format_in(std::string_view sample) {
  using enum call_syntax;
  const auto has = [&](std::string_view marker, std::string_view next) {
    return has_marker_before(sample, marker, next);
  };
  if (!has("OFFERED_TOOL", "")) return {};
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
  reply_format format = detail::call_format_in(sample);
  for (const auto& [open, close] : {std::pair{"[THINK]", "[/THINK]"}, {"<think>", "</think>"}}) {
    if (!words.find(open) && sample.find(open) == std::string::npos) continue;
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
  const std::array<std::string_view, 5> markers{reasoning_open, reasoning_close, call_open, call_close,
                                                calls == call_syntax::named ? before_arguments : std::string_view()};
  std::vector<token_id> ids;
  for (token_id id = 0; std::cmp_less(id, tokens.size()); ++id) {
    if (tokens.is_special(id) && !tokens[id].empty() && std::ranges::count(markers, tokens[id]) > 0) ids.push_back(id);
  }
  return ids;
}

}  // namespace gradus
