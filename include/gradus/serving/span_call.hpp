#pragma once

// The span contract, in terms of a backend's `submit`.

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <gradus/generation/options/options.hpp>
#include <gradus/serving/contract.hpp>
#include <gradus/serving/ticket.hpp>

namespace gradus::detail {

/// Of the model's own options only those that list tokens show through: the end, forced and banned ones. So a parameter
/// that is added later, with a neutral default, changes no caller's tokens.
inline generation_options options_from(const generation_params& generation, const sampling_params& sampling,
                                       std::size_t room) {
  if (room == 0) fail(failure_code::invalid_argument, "generate: the output span is empty");
  constexpr std::size_t longest = std::numeric_limits<token_id>::max();
  const auto most = static_cast<index_t>(std::min(room, longest));
  return {.max_new_tokens = std::min<index_t>(generation.max_new_tokens, most),
          .min_new_tokens = 0,
          .max_time = std::numeric_limits<double>::infinity(),
          .stop_strings = std::vector<std::string>{},
          .ignore_eos_token = generation.ignore_eos_token,
          .do_sample = true,
          .temperature = sampling.temperature,
          .top_k = sampling.top_k < longest ? sampling.top_k : 0,
          .top_p = sampling.top_p,
          .min_p = 0,
          .typical_p = 1,
          .epsilon_cutoff = 0,
          .eta_cutoff = 0,
          .seed = sampling.seed,
          .num_beams = 1,
          .num_return_sequences = 1,
          .num_beam_groups = 1,
          .dola_layers = layer_choice(),
          .repetition_penalty = sampling.repetition_penalty == 0 ? 1 : sampling.repetition_penalty,
          .encoder_repetition_penalty = 1,
          .frequency_penalty = sampling.frequency_penalty,
          .presence_penalty = 0,
          .no_repeat_ngram_size = 0,
          .encoder_no_repeat_ngram_size = 0,
          .top_logprobs = generation.top_logprobs};
}

/// The count is that of the tokens which the callback saw, however far the worker had run ahead of it.
inline result<std::size_t> collect(ticket pending, std::span<token_id> output, const token_callback& callback) {
  if (!callback) static_cast<void>(pending.wait());  // Then the worker need not wake this thread at every step.
  std::size_t count = 0;
  for (std::optional<served_token> token; count < output.size() && (token = pending.next());) {
    output[count++] = token->id;
    const generated_token shown{token->id, token->logprob, token->is_last, std::move(token->top_logprobs)};
    if (callback && callback(shown) == token_verdict::cancel) return count;
  }
  const result<generation_result> answer = pending.wait();
  if (!answer) return tl::unexpected(answer.error());
  return count;
}

}  // namespace gradus::detail
