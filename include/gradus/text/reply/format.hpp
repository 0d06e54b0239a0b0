#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gradus/types/vocabulary.hpp>

namespace gradus {

class chat_template;
class tokenizer;

/// What follows the marker that opens a tool call.
enum class call_syntax {
  none,      ///< The model calls no tools.
  object,    ///< `{"name": "f", "arguments": {...}}`. Each further call has markers of its own.
  list,      ///< A JSON list of such objects.
  named,     ///< The name, `before_arguments`, and the arguments.
  tags,      ///< `<function=f><parameter=x>text</parameter></function>`, on lines of their own.
  braces,    ///< `call:f{x:<|"|>text<|"|>}`.
  python,    ///< `[f(x="text"), g()]`.
  channels,  ///< The reply is messages with headers, of which a call's has `to=functions.f`. No marker opens it.
};

/// How a model marks the reasoning and the tool calls in its replies. An empty marker is one that it does not have.
struct reply_format {
  std::string reasoning_open{};      ///< The marker before the reasoning, such as `<think>`.
  std::string reasoning_close{};     ///< The marker after it.
  bool starts_in_reasoning = false;  ///< Whether the prompt has written `reasoning_open`.

  call_syntax calls = call_syntax::none;       ///< How a call is written.
  std::string call_open{};                     ///< The marker before a call.
  std::string call_close{};                    ///< The marker after it.
  std::string before_arguments = "arguments";  ///< The arguments' key in a call's object, or the marker after a name.
  bool bare_call = false;  ///< For `object`: there is at most one, which may start the answer without `call_open`.

  /// The format that a model's template writes or asks for. If it is not a known one, `calls` is `none`.
  [[nodiscard]] static reply_format of(const chat_template& chat, const tokenizer& words);

  /// The format of the reply to a prompt that ends with this text, which may have opened or closed the reasoning.
  [[nodiscard]] reply_format after(std::string_view prompt) const;

  /// The special tokens that are markers. A text must show them to be read: see `text_hooks::shown_tokens`.
  [[nodiscard]] std::vector<token_id> special_markers(const vocabulary& tokens) const;
};

namespace detail {

inline constexpr std::string_view json_blanks = " \t\r\n";
inline constexpr std::string_view parameter_close = "</parameter>";
inline constexpr std::string_view braces_quote = R"(<|"|>)";

/// The markers of `call_syntax::channels`, which is OpenAI's Harmony format.
namespace harmony {
inline constexpr std::string_view start = "<|start|>assistant", name = "<|channel|>", recipient = " to=functions.",
                                  constraint = "<|constrain|>", body = "<|message|>", end = "<|end|>";
}  // namespace harmony

constexpr bool has_native_arguments(call_syntax syntax) {
  return syntax == call_syntax::tags || syntax == call_syntax::braces || syntax == call_syntax::python;
}

/// Whether a template writes out the `tool_calls` of past messages. Some take only a role and a content.
bool writes_past_calls(const chat_template& chat);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/reply/format.ipp>
#endif
