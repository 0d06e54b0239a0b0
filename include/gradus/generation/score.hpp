#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/adaptor.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/speculation/verification.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

struct continuation_score {
  std::vector<float> logprobs;  ///< Of each token, given the prompt and the tokens before it.
  double perplexity = 0;        ///< e to the minus mean of those.
};

namespace detail {

template <class Device>
continuation_score score_one(const erased_model<Device>& model, const sequences<Device>& prompt,
                             std::span<const token_id> continuation, const generation_options& options) {
  // Logits for a few positions at a time keep memory small, whatever the length.
  const std::size_t most_positions = model.traits.reads_many_positions ? 64 : 1;
  auto input = start_with(model, prompt, options);

  continuation_score result;
  while (!continuation.empty()) {
    const auto part = continuation.first(std::min(most_positions, continuation.size()));
    append_all(input.tokens, part.first(part.size() - 1));
    array logits = array_of(model.read(input, {.positions = std::ssize(part)}));
    if (logits.rank() == 3)
      logits = narrowed(without_axis(logits, 0), 0, logits.sizes[1] - std::ssize(part), std::ssize(part));
    const auto by_position = wrap_checked<score_matrix<Device>>("score", std::move(logits));
    for (const float logprob : on_host(log_probabilities(by_position, batch_of<token_id, Device>(part)))) {
      result.logprobs.push_back(logprob);
    }
    append_all(input.tokens, part.last(1));
    continuation = continuation.subspan(part.size());
  }
  const double total = std::accumulate(result.logprobs.begin(), result.logprobs.end(), 0.0);
  result.perplexity = std::exp(-total / static_cast<double>(result.logprobs.size()));
  return result;
}

template <class Device>
std::vector<continuation_score> score_with(const erased_model<Device>& model, const sequences<Device>& prompts,
                                           const std::vector<std::vector<token_id>>& continuations,
                                           const generation_options& options) {
  require_one_per_row("score", continuations.size(), prompts.size());
  check_scoring_options(options);
  const thread_count threads(options.threads.value_or(0));
  const fault_scope faults(Device::id);
  std::vector<continuation_score> results;
  for (index_t row = 0; row < prompts.size(); ++row) {
    if (continuations[row].empty()) fail(failure_code::invalid_argument, "score: continuation ", row, " has no tokens");
    sequences<Device> prompt = prompts;
    prompt.reorder({&row, 1});
    results.push_back(score_one(model, prompt, continuations[row], options));
  }
  return results;
}

GRADUS_COMPILED_FUNCTION(score_with)

}  // namespace detail

/// How likely the model finds each continuation after its prompt. Of the options, `threads`, `kv_cache_f16` and
/// `kv_cache_fp8` may be set.
template <class Model, class Device = detail::device_of_model<Model>>
std::vector<continuation_score> score(const Model& model, const sequences<Device>& prompts,
                                      const std::vector<std::vector<token_id>>& continuations,
                                      const generation_options& options = {}) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  if constexpr (language_model<Model, Device>)
    return detail::score_with(detail::erased_as<Model, Device>(model), prompts, continuations, options);
  return {};
}

}  // namespace gradus
