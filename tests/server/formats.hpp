#pragma once

#include <gradus/replies.hpp>

namespace formats {

using enum gradus::call_syntax;

inline const gradus::reply_format qwen{.reasoning_open = "<think>",
                                       .reasoning_close = "</think>",
                                       .calls = object,
                                       .call_open = "<tool_call>",
                                       .call_close = "</tool_call>"};
inline const gradus::reply_format llama{
    .calls = object, .call_open = "<|python_tag|>", .before_arguments = "parameters", .bare_call = true};
inline const gradus::reply_format granite{.calls = list, .call_open = "<|tool_call|>"};
inline const gradus::reply_format smol{.calls = list, .call_open = "<tool_call>", .call_close = "</tool_call>"};
inline const gradus::reply_format ministral{.reasoning_open = "[THINK]",
                                            .reasoning_close = "[/THINK]",
                                            .calls = named,
                                            .call_open = "[TOOL_CALLS]",
                                            .before_arguments = "[ARGS]"};

/// Both have a definition named `n`, and they differ.
inline const auto tools = nlohmann::ordered_json::parse(R"([
  {"type": "function", "function": {"name": "f", "parameters": {
    "$defs": {"n": {"type": "integer"}}, "properties": {"x": {"$ref": "#/$defs/n"}}, "required": ["x"]}}},
  {"type": "function", "function": {"name": "fg", "parameters": {
    "$defs": {"n": {"type": "string"}}, "properties": {"x": {"$ref": "#/$defs/n"}}}}}])");

}  // namespace formats
