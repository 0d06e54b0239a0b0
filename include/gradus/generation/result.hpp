#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <gradus/types/extents.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

enum class finish_reason : std::uint8_t {
  none,     ///< The row goes on.
  eos,      ///< It emitted an end token.
  stop,     ///< A stop string, or a stop of the caller's.
  length,   ///< A length option.
  context,  ///< The model has no more positions.
  time,
  cancelled,
};

constexpr std::string_view to_string(finish_reason reason) noexcept {
  constexpr std::array names{"none", "eos", "stop", "length", "context", "time", "cancelled"};
  return static_cast<std::size_t>(reason) < names.size() ? names[static_cast<std::size_t>(reason)] : "stop";
}

struct token_logprob {
  token_id id;
  float logprob;

  friend bool operator==(const token_logprob&, const token_logprob&) = default;
};

struct generated_sequence {
  std::vector<token_id> ids;    ///< The new tokens only, with the end token if there was one.
  std::vector<float> logprobs;  ///< The model's own, before any processor.
  double score = 0;             ///< The sum of `logprobs`; for a beam, its score after the length penalty.
  gradus::finish_reason finish_reason = finish_reason::none;
  std::vector<std::vector<token_logprob>> top_logprobs{};  ///< If asked for: the model's best tokens at each place.
  std::optional<std::uint64_t> seed{};                     ///< With which the prompt alone gives this sample.
};

/// Times are in seconds, from the start of the call. No count includes padding.
struct generation_statistics {
  double time_to_first_token = 0;
  double duration = 0;
  index_t iterations = 0;  ///< Calls of the model.
  index_t tokens_in = 0;
  index_t tokens_reused = 0;  ///< Of those, the ones that an earlier call had left in the cache.
  index_t tokens_out = 0;     ///< In the returned sequences.
  index_t tokens_drafted = 0;
  index_t tokens_accepted = 0;  ///< Of those, the ones that were right.
  index_t graphs = 0;           ///< How many were recorded.

  [[nodiscard]] double tokens_per_second() const {
    return duration > 0 ? static_cast<double>(tokens_out) / duration : 0;
  }
};

struct generation_result {
  std::vector<std::vector<generated_sequence>> sequences;  ///< For each prompt. Beams come best first.
  std::optional<std::uint64_t> seed;                       ///< The one that sampling used, given or drawn.
  generation_statistics statistics;
};

/// A token that is sure to be the next one of `result.sequences[prompt][sequence]`.
struct streamed_token {
  index_t prompt;
  index_t sequence;
  token_id id;
  float logprob;
  std::vector<token_logprob> top_logprobs{};
};

}  // namespace gradus
