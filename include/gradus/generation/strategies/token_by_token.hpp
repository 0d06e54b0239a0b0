#pragma once

#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/generation/strategies/strategy_steps.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// Greedy choice and sampling: each row gets the token that the selector takes from its processed scores.
template <known_device Device = cpu>
class token_by_token {
 public:
  /// Each prompt is read once, and then becomes `copies` rows that draw apart.
  /// \throws invalid_argument if `copies` is not positive.
  explicit token_by_token(strategy_steps<Device> steps, index_t copies = 1);

  /// What a loop must know of it.
  [[nodiscard]] strategy_traits traits() const noexcept {
    return {.max_rows = copies_, .num_return_sequences = copies_, .independent = true, .static_shapes = true};
  }

  /// Begins, with one row for each prompt.
  void start(const sequences<Device>& context);

  /// Chooses a token for each row, and asks the stop.
  /// \throws invalid_scores if a row's scores hold a NaN, or are all masked.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits);

  /// Keeps only these rows.
  void reorder(std::span<const index_t> rows);

  /// Its processor and selector as one, for a drafter to guess with.
  [[nodiscard]] const any_selector<Device>& selector() const noexcept { return steps_.selector; }

 private:
  continuation<Device> choose(sequences<Device> rows, const scores<Device>& logits);

  strategy_steps<Device> steps_;
  index_t copies_;
  bool copied_ = false;
};

template <known_device Device>
token_by_token<Device>::token_by_token(strategy_steps<Device> steps, index_t copies)
    : steps_{.selector = chain(std::move(steps.processor), std::move(steps.selector)), .stop = std::move(steps.stop)},
      copies_(detail::valid("token_by_token: copies", copies, copies > 0, "positive")) {}

template <known_device Device>
void token_by_token<Device>::start(const sequences<Device>& context) {
  copied_ = false;
  steps_.start(context);
}

template <known_device Device>
continuation<Device> token_by_token<Device>::operator()(const sequences<Device>& context,
                                                        const scores<Device>& logits) {
  if (copies_ == 1 || std::exchange(copied_, true)) return choose(context, logits);
  std::vector<index_t> parents(static_cast<std::size_t>(context.size() * copies_));
  for (index_t row = 0; row < std::ssize(parents); ++row) parents[row] = row / copies_;
  continuation<Device> next = choose(steps_.branch(context, parents), select_rows(logits, parents));
  next.parents = std::move(parents);
  return next;
}

template <known_device Device>
void token_by_token<Device>::reorder(std::span<const index_t> rows) {
  steps_.reorder(rows);
}

template <known_device Device>
continuation<Device> token_by_token<Device>::choose(sequences<Device> rows, const scores<Device>& logits) {
  const per_batch<token_id, Device> tokens = steps_.selector(rows, logits);
  const finish_reasons<Device> reasons = steps_.append(rows, tokens);
  return {.tokens = tokens, .logprobs = log_probabilities(logits, tokens), .reasons = reasons};
}

GRADUS_COMPILED_CLASS(token_by_token)

}  // namespace gradus
