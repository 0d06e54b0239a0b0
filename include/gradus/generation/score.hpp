#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model.hpp>
#include <gradus/generation/scores.hpp>

namespace gradus {

struct continuation_score {
  std::vector<float> logprobs;  ///< Of each token, given the prompt and the tokens before it.
  double perplexity = 0;        ///< e to the minus mean of those.
};

namespace detail {

template <class Model, class Device>
continuation_score score_one(const Model& model, const sequences<Device>& prompt,
                             std::span<const token_id> continuation) {
  // Logits for a few positions at a time keep memory small, whatever the length.
  constexpr std::size_t most_positions = multi_position_model<Model, Device> ? 64 : 1;
  auto input = model.start(prompt);
  const auto append = [&](token_id id) { input.tokens.append(full<per_batch<token_id, Device>>({1}, id)); };

  continuation_score result;
  while (!continuation.empty()) {
    const auto part = continuation.first(std::min(most_positions, continuation.size()));
    for (const token_id id : part.first(part.size() - 1)) append(id);
    auto output = forward(model, std::move(input), {.positions = std::ssize(part)});
    array logits = array_of(output.logits);
    if (logits.rank() == 3)
      logits = narrowed(without_axis(logits, 0), 0, logits.sizes[1] - std::ssize(part), std::ssize(part));
    const auto by_position = wrap_checked<score_matrix<Device>>("score", std::move(logits));
    for (const float logprob : on_host(log_probabilities(by_position, batch_of<token_id, Device>(part)))) {
      result.logprobs.push_back(logprob);
    }
    input = {std::move(output.tokens), std::move(output.state)};
    append(part.back());
    continuation = continuation.subspan(part.size());
  }
  const double total = std::accumulate(result.logprobs.begin(), result.logprobs.end(), 0.0);
  result.perplexity = std::exp(-total / static_cast<double>(result.logprobs.size()));
  return result;
}

}  // namespace detail

/// How likely the model finds each continuation after its prompt.
template <class Model, class Device>
std::vector<continuation_score> score(const Model& model, const sequences<Device>& prompts,
                                      const std::vector<std::vector<token_id>>& continuations) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  detail::require_one_per_row("score", continuations.size(), prompts.size());
  const detail::fault_scope faults(Device::id);
  std::vector<continuation_score> results;
  for (index_t row = 0; row < prompts.size(); ++row) {
    if (continuations[row].empty())
      detail::fail(failure_code::invalid_argument, "score: continuation ", row, " has no tokens");
    sequences<Device> prompt = prompts;
    prompt.reorder({&row, 1});
    if constexpr (language_model<Model, Device>)
      results.push_back(detail::score_one(model, prompt, continuations[row]));
  }
  return results;
}

}  // namespace gradus
