#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <gradus/types/extents.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

/// Why a sequence ended.
enum class finish_reason : std::uint8_t {
  none,       ///< The row goes on.
  eos,        ///< It emitted an end token.
  stop,       ///< A stop string, or a stop of the caller's.
  length,     ///< A length option.
  context,    ///< The model has no more positions.
  time,       ///< The time limit has passed.
  cancelled,  ///< The caller asked to stop.
};

/// The reason's name, such as `eos`.
constexpr std::string_view to_string(finish_reason reason) noexcept {
  constexpr std::array names{"none", "eos", "stop", "length", "context", "time", "cancelled"};
  return static_cast<std::size_t>(reason) < names.size() ? names[static_cast<std::size_t>(reason)] : "stop";
}

/// A token that the model could have chosen, and how likely it was.
struct token_logprob {
  token_id id;    ///< The token.
  float logprob;  ///< The natural logarithm of its probability.

  /// Whether both members are equal.
  friend bool operator==(const token_logprob&, const token_logprob&) = default;
};

/// One sequence that was generated for a prompt.
struct generated_sequence {
  std::vector<token_id> ids;    ///< The new tokens only, with the end token if there was one.
  std::vector<float> logprobs;  ///< The log-probability of each: the model's own, before any processor.
  double score = 0;             ///< The sum of `logprobs`; for a beam, its score after the length penalty.
  gradus::finish_reason finish_reason = finish_reason::none;  ///< Why it ended.
  std::vector<std::vector<token_logprob>> top_logprobs{};     ///< If asked for: the model's best tokens at each place.
  std::optional<std::uint64_t> seed{};                        ///< With which the prompt alone gives this sample.
};

/// The times and counts of one call. Times are in seconds, from the start of the call. No count includes padding.
struct generation_statistics {
  double time_to_first_token = 0;  ///< Until the first token was chosen.
  double duration = 0;             ///< Until the call ended.
  index_t iterations = 0;          ///< Calls of the model.
  index_t tokens_in = 0;           ///< The tokens of the prompts.
  index_t tokens_reused = 0;       ///< Of the prompts' tokens, those that an earlier call had left in the cache.
  index_t tokens_out = 0;          ///< The tokens of the returned sequences.
  index_t tokens_drafted = 0;      ///< The tokens that a drafter guessed.
  index_t tokens_accepted = 0;     ///< Of the guessed tokens, those that were right.
  index_t graphs = 0;              ///< How many graphs were recorded.

  /// `tokens_out` over `duration`.
  [[nodiscard]] double tokens_per_second() const {
    return duration > 0 ? static_cast<double>(tokens_out) / duration : 0;
  }
};

/// What `generate` gives.
struct generation_result {
  std::vector<std::vector<generated_sequence>> sequences;  ///< The sequences of each prompt. Beams come best first.
  std::optional<std::uint64_t> seed;                       ///< The one that sampling used, given or drawn.
  generation_statistics statistics;                        ///< Times and counts.
};

/// A token that is sure to be the next one of `result.sequences[prompt][sequence]`.
struct streamed_token {
  index_t prompt;                             ///< Which prompt.
  index_t sequence;                           ///< Which of its sequences.
  token_id id;                                ///< The token.
  float logprob;                              ///< Its log-probability: the model's own.
  std::vector<token_logprob> top_logprobs{};  ///< If asked for: the model's best tokens at this place.
};

}  // namespace gradus
