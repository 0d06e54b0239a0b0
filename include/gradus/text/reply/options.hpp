#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace gradus {

/// Whether a reply may or must call tools.
enum class tool_choice {
  automatic,  ///< The model answers, or calls tools.
  required,   ///< It calls at least one.
  none,       ///< It is shown none.
};

/// What a reply may be. Members are only ever added.
struct reply_options {
  /// The tools: a list of `{"type": "function", "function": {"name": ..., "description": ..., "parameters": schema}}`.
  nlohmann::ordered_json tools{};
  gradus::tool_choice tool_choice = tool_choice::automatic;  ///< Whether it may or must call them.
  std::optional<std::string> tool_name{};                    ///< The only tool that may be called.
  bool parallel_tool_calls = true;                           ///< Whether a reply may have several calls.

  nlohmann::ordered_json json_schema{};           ///< If there is one, an answer is JSON that fits it.
  std::optional<std::int64_t> thinking_budget{};  ///< The most tokens of reasoning.
  bool drafts_forced_text = true;                 ///< Whether to guess with `forced_text`. It changes only the speed.
};

namespace detail {

struct callable_tool {
  std::string name;
  nlohmann::ordered_json parameters;
};

/// The tools that a reply may call, checked.
std::vector<callable_tool> callable_tools(const reply_options& options);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/reply/options.ipp>
#endif
