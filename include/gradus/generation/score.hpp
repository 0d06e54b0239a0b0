#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/adaptor.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/speculation/drafter.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// What `score` gives for one continuation.
struct continuation_score {
  std::vector<float> logprobs;  ///< The log-probability of each token, given the prompt and the tokens before it.
  double perplexity = 0;        ///< e to the minus mean of those.
  std::vector<std::vector<token_logprob>> top_logprobs{};  ///< If asked for: the model's best tokens at each place.
};

namespace detail {

/// A prompt that the model has read, and goes back to for each continuation.
template <class Device>
class scored_prompt {
 public:
  scored_prompt(const erased_model<Device>& model, const sequences<Device>& prompt, const generation_options& options)
      : model_(model),
        alternatives_(options.top_logprobs.value_or(0)),
        input_(model.start(prompt, {.format = cache_format_of(options)})),
        length_(input_.tokens.length(0)),
        first_(clone(read(1))) {}

  continuation_score operator()(std::span<const token_id> continuation) {
    continuation_score result{.logprobs = {}, .perplexity = 1};
    if (continuation.empty()) return result;
    // The model would not refuse a row that holds an end token: it takes what follows that for padding.
    const index_t limit = model_.traits.position_limit.value_or(no_limit);
    if (const index_t length = length_ + std::ssize(continuation) - 1; length > limit) fail_past_limit(length, limit);
    if (input_.tokens.length(0) > length_) {
      input_.tokens.truncate(std::array{length_});
      input_.state.truncate(std::array{length_});
    }
    take_down(result, first_, continuation.first(1));
    // Logits for a few positions at a time keep memory small, whatever the length.
    const std::size_t most_positions = model_.traits.reads_many_positions ? 64 : 1;
    for (std::size_t done = 1; done < continuation.size(); done += most_positions) {
      const std::size_t count = std::min(most_positions, continuation.size() - done);
      append_all(input_.tokens, continuation.subspan(done - 1, count));
      take_down(result, read(static_cast<index_t>(count)), continuation.subspan(done, count));
    }
    const double total = std::accumulate(result.logprobs.begin(), result.logprobs.end(), 0.0);
    result.perplexity = std::exp(-total / static_cast<double>(result.logprobs.size()));
    return result;
  }

 private:
  /// The logits at the last positions, one in each row.
  score_matrix<Device> read(index_t positions) {
    auto output = model_(std::move(input_), {.positions = positions});
    input_ = {std::move(output.tokens), std::move(output.state)};
    array logits = array_of(output.logits);
    if (logits.rank() == 3) logits = narrowed(without_axis(logits, 0), 0, logits.sizes[1] - positions, positions);
    return wrap_checked<score_matrix<Device>>("score", std::move(logits));
  }

  void take_down(continuation_score& result, const scores<Device>& logits, std::span<const token_id> tokens) const {
    for (const float logprob : on_host(log_probabilities(logits, batch_of<token_id, Device>(tokens))))
      result.logprobs.push_back(logprob);
    if (alternatives_ == 0) return;
    const auto best = best_log_probabilities(logits, alternatives_);
    const auto ids = to<cpu>(best.indices);
    const auto logprobs = to<cpu>(best.values);
    for (index_t place = 0; place < logits.rows(); ++place) {
      std::vector<token_logprob>& top = result.top_logprobs.emplace_back();
      for (index_t k = 0; k < alternatives_ && logprobs(place, k) > -infinity; ++k)
        top.push_back({ids(place, k), logprobs(place, k)});
    }
  }

  const erased_model<Device>& model_;
  index_t alternatives_;
  erased_input<Device> input_;
  index_t length_;
  score_matrix<Device> first_;
};

/// With no continuations, each prompt's first token stands for the prompt, and the rest for its continuation.
template <class Device>
std::vector<continuation_score> score_with(const erased_model<Device>& model, const sequences<Device>& prompts,
                                           const std::vector<std::vector<token_id>>* continuations,
                                           const generation_options& options) {
  const bool whole = continuations == nullptr;
  if (whole && model.traits.has_encoder)
    fail(failure_code::unsupported, "score_prompts: needs a model with no encoder");
  if (!whole && prompts.size() != 1) require_one_per_row("score", continuations->size(), prompts.size());
  check_scoring_options(options);
  require_tokens(prompts);
  const thread_count threads(options.threads.value_or(0));
  const fault_scope faults(Device::id);

  const auto& rows = host_rows(prompts);
  std::vector<continuation_score> results(whole ? prompts.size() : continuations->size());
  std::map<std::pair<std::vector<token_id>, index_t>, std::vector<index_t>> by_prompt;  // And by payload.
  for (index_t i = 0; i < std::ssize(results); ++i) {
    if (!whole && (*continuations)[i].empty())
      fail(failure_code::invalid_argument, "score: continuation ", i, " has no tokens");
    const index_t row = prompts.size() == 1 ? 0 : i;
    const std::span<const token_id> tokens = whole ? rows[row].tokens.first(1) : rows[row].tokens;
    by_prompt[{{tokens.begin(), tokens.end()}, prompts.has_payloads() ? row : 0}].push_back(i);
  }
  for (const auto& [prompt, places] : by_prompt) {
    const sequences<Device> tokens{prompt.first};
    scored_prompt<Device> after(
        model, prompts.has_payloads() ? tokens.with_payloads({prompts.payload(prompt.second)}) : tokens, options);
    for (const index_t i : places)
      results[i] = after(whole ? rows[i].tokens.subspan(1) : std::span((*continuations)[i]));
  }
  return results;
}

GRADUS_COMPILED_FUNCTION(score_with)

}  // namespace detail

/// How likely the model finds each continuation after its prompt. There is a prompt for each, or one for all, and equal
/// prompts are read once. Of the options, `top_logprobs`, `threads`, `kv_cache_f16` and `kv_cache_fp8` may be set.
/// \throws invalid_argument if a prompt or a continuation is empty, or another option is set.
/// \throws shape_mismatch if there are several prompts, but not one for each continuation.
/// \throws limit_exceeded if a text is past the model's positions, or `top_logprobs` is above 256.
/// \throws out_of_range if a token id is outside the vocabulary.
template <class Model, class Device = detail::device_of_model<Model>>
std::vector<continuation_score> score(const Model& model, const sequences<Device>& prompts,
                                      const std::vector<std::vector<token_id>>& continuations,
                                      const generation_options& options = {}) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  if constexpr (language_model<Model, Device>)
    return detail::score_with(detail::erased_as<Model, Device>(model), prompts, &continuations, options);
  return {};
}

/// How likely the model finds the prompts themselves. Nothing comes before a first token, so each has one value fewer
/// than tokens. It fails as `score` does.
/// \throws unsupported if the model has an encoder.
template <class Model, class Device = detail::device_of_model<Model>>
std::vector<continuation_score> score_prompts(const Model& model, const sequences<Device>& prompts,
                                              const generation_options& options = {}) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  if constexpr (language_model<Model, Device>)
    return detail::score_with(detail::erased_as<Model, Device>(model), prompts, nullptr, options);
  return {};
}

}  // namespace gradus
