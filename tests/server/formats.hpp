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
inline const gradus::reply_format qwen3_5{.calls = tags, .call_open = "<tool_call>", .call_close = "</tool_call>"};
inline const gradus::reply_format gemma{.reasoning_open = "<|channel>thought",
                                        .reasoning_close = "<channel|>",
                                        .calls = braces,
                                        .call_open = "<|tool_call>",
                                        .call_close = "<tool_call|>"};
inline const gradus::reply_format lfm{
    .calls = python, .call_open = "<|tool_call_start|>", .call_close = "<|tool_call_end|>"};
inline const gradus::reply_format gpt_oss{
    .reasoning_open = "<|channel|>analysis<|message|>", .reasoning_close = "<|end|>", .calls = channels};

inline const auto mixed_tool = nlohmann::ordered_json::parse(R"([{"function": {"name": "f", "parameters": {
  "properties": {"word": {"type": "string"}, "flag": {"type": "boolean"}, "unit": {"enum": ["m", "km"]},
                 "list": {"type": "array", "items": {"type": "integer"}},
                 "either": {"anyOf": [{"type": "string"}, {"type": "integer", "maximum": 9}]}},
  "required": ["word"]}}}])");

/// Both have a definition named `n`, and they differ.
inline const auto tools = nlohmann::ordered_json::parse(R"([
  {"type": "function", "function": {"name": "f", "parameters": {
    "$defs": {"n": {"type": "integer"}}, "properties": {"x": {"$ref": "#/$defs/n"}}, "required": ["x"]}}},
  {"type": "function", "function": {"name": "fg", "parameters": {
    "$defs": {"n": {"type": "string", "maxLength": 30}}, "properties": {"x": {"$ref": "#/$defs/n"}}}}}])");

}  // namespace formats
