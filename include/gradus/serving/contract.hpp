#pragma once

// The span contract: generation into the caller's buffer, in terms that any language can bind.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <stop_token>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/serving/result.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {

/// When to end, and what to report. Members are only ever added.
struct generation_params {
  std::uint32_t max_new_tokens = std::numeric_limits<std::uint32_t>::max();  ///< The output span is a limit too.
  bool ignore_eos_token = false;                                             ///< Goes on past an end token.
  std::stop_token cancel{};        ///< Unlike the callback, it also ends a request that has no token yet.
  std::uint32_t top_logprobs = 0;  ///< How many of the model's best tokens the callback gets at each place.
};

/// How to draw. These replace the model's own settings. Members are only ever added.
struct sampling_params {
  std::uint32_t top_k = std::numeric_limits<std::uint32_t>::max();  ///< 0 also means all.
  float top_p = 1;               ///< Draws among the fewest best tokens with this much probability.
  float frequency_penalty = 0;   ///< Subtracted from a token's score each time that it was generated.
  float repetition_penalty = 0;  ///< 0 means none, as 1 does.
  std::uint64_t seed = 2014;     ///< Of the draws.
  float temperature = 1;         ///< 0 means greedy.
};

/// What a `token_callback` gets.
struct generated_token {
  token_id id;                                ///< The token.
  float logprob;                              ///< The model's own, before any processor.
  bool is_last;                               ///< Whether the request ends with it, at an end token or at any limit.
  std::vector<token_logprob> top_logprobs{};  ///< If asked for, best first.
};

/// What a `token_callback` answers.
enum class token_verdict {
  go_on,   ///< The request goes on.
  cancel,  ///< It ends with this token.
};

/// Runs on the thread that called `generate`, once its token is in the output span. It may be empty.
using token_callback = std::function<token_verdict(const generated_token&)>;

/// `generate` writes the new tokens to the front of `output`, an end token included, and gives their count. It waits
/// until they are there, never throws, and never writes past the span. A request that its caller cancels gives the
/// count so far.
template <class Backend>
concept span_backend =
    requires(const Backend& backend, std::span<const token_id> input, std::span<token_id> output,
             const generation_params& generation, const sampling_params& sampling, const token_callback& callback) {
      { backend.generate(input, output, generation, sampling, callback) } noexcept -> std::same_as<result<std::size_t>>;
    };

}  // namespace gradus
