#pragma once

// The files that lie beside a model's weights. The hub fetches them, and packing copies them.

#include <array>
#include <string_view>

namespace gradus::detail {

inline constexpr std::string_view tokenizer_file = "tokenizer.json";
inline constexpr std::string_view tiktoken_file = "qwen.tiktoken";

/// A tokenizer's settings and chat templates. Any may be missing.
inline constexpr auto files_beside_tokenizer =
    std::to_array<std::string_view>({"tokenizer_config.json", "added_tokens.json", "special_tokens_map.json",
                                     "chat_template.jinja", "additional_chat_templates/tool_use.jinja"});

/// A model runs without these, so only packing fetches them.
inline constexpr auto files_only_for_packing =
    std::to_array<std::string_view>({"preprocessor_config.json", "LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE"});

}  // namespace gradus::detail
