#pragma once

#include <cstddef>
#include <string_view>

#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

// Far above what real tokenizers need. They bound the memory and time that a file can ask for.
inline constexpr int max_token_count = 1 << 22;
inline constexpr std::size_t max_token_bytes = 4096;
inline constexpr std::size_t max_steps_in_stage = 32;
inline constexpr std::size_t max_normalizer_growth = 64;
inline constexpr std::size_t max_frame_tokens = 4096;
inline constexpr std::size_t max_named_tokens = 4096;
inline constexpr std::size_t max_list_entries = std::size_t{1} << 20;
inline constexpr int max_prefix_count = 1 << 23;

// JSON takes up to 35 times its size as a tree, and a word 25 times while it is merged.
inline constexpr std::size_t max_file_bytes = std::size_t{128} << 20;  ///< And all the tokens together.
inline constexpr std::size_t max_tree_bytes = std::size_t{64} << 20;
inline constexpr std::size_t max_word_bytes = std::size_t{128} << 20;

/// Offsets into a text are kept in 32 bits.
inline constexpr std::size_t max_text_bytes = std::size_t{1} << 30;

inline void check_token_size(std::string_view token) {
  if (token.size() > max_token_bytes) {
    fail(failure_code::limit_exceeded, "a token or replacement has ", token.size(), " bytes; the limit is ",
         max_token_bytes);
  }
}

inline void check_total_size(std::size_t token_bytes) {
  if (token_bytes > max_file_bytes)
    fail(failure_code::limit_exceeded, "the tokens fill over ", max_file_bytes, " bytes");
}

inline void check_word_size(std::string_view word) {
  if (word.size() > max_word_bytes) {
    fail(failure_code::limit_exceeded, "tokenizer: the text has ", word.size(),
         " bytes that it does not split into words; the limit is ", max_word_bytes);
  }
}

inline void check_text_size(std::string_view text) {
  if (text.size() > max_text_bytes) {
    fail(failure_code::limit_exceeded, "tokenizer: the text has ", text.size(), " bytes; the limit is ",
         max_text_bytes);
  }
}

}  // namespace gradus::detail::tokenizing
