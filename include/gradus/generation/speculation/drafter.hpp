#pragma once

// Speculation lets one call of the model check several guessed tokens. The steps still choose every token, one at a
// time and from the logits that a plain run would have had, so a guess changes the speed and nothing else.

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include <gradus/generation/model/erased.hpp>
#include <gradus/generation/steps/any_step.hpp>

namespace gradus {

/// What a drafter is told.
template <known_device Device = cpu>
struct draft_request {
  const sequences<Device>& context;    ///< One row. From one request to the next it only grows.
  const any_selector<Device>& choose;  ///< The call's processors and selector. A copy draws with the same noise.
  std::span<const token_id> eos;       ///< The tokens that end the row.
  index_t most;                        ///< The longest guess that is of use. At least 1.
};

/// Guesses the tokens that come next. It may guess none.
template <known_device Device = cpu>
using any_drafter = std::function<std::vector<token_id>(const draft_request<Device>&)>;

namespace detail {

template <class Device>
void append_all(sequences<Device>& row, std::span<const token_id> ids) {
  for (const token_id id : ids) row.append(full<per_batch<token_id, Device>>({1}, id));
}

/// Appends the drafter's guess to the one row of `context`, less what the model could not read, and gives it.
template <class Device>
std::vector<token_id> propose(const model_traits& model, sequences<Device>& context, const any_drafter<Device>& drafter,
                              const draft_request<Device>& request) {
  if (request.most < 1) return {};
  std::vector<token_id> guess = drafter(request);
  guess.resize(std::min<std::size_t>(guess.size(), request.most));
  const auto is_unknown = [size = model.vocabulary_bound](token_id id) { return id < 0 || id >= size; };
  guess.erase(std::find_if(guess.begin(), guess.end(), is_unknown), guess.end());
  append_all(context, guess);
  return guess;
}

/// Takes `guess` back from `input`, and lets `choose(scores)` append a token for each position of `logits` whose past
/// turns out to be right. `choose` says whether the row goes on. Gives the number of guessed tokens that were right.
template <class Device, class Choose>
index_t verify(const erased_model<Device>& model, erased_input<Device>& input, std::span<const token_id> guess,
               const logit_tensor<Device>& logits, const Choose& choose) {
  const index_t count = std::ssize(guess);
  input.tokens.truncate(std::array{input.tokens.length(0) - count});
  index_t right = 0;
  for (bool goes_on = true; goes_on; ++right) {
    goes_on = choose(scores<Device>(select<axis::seq>(logits, right - count - 1)));
    if (right == count || on_host(input.tokens.last_tokens()).front() != guess[right]) break;
  }
  model.rewind(input, std::array{input.tokens.length(0) - 1});
  return right;
}

}  // namespace detail
}  // namespace gradus
