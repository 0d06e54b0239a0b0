#pragma once

/// Processors that discourage what a row already holds. Padding is never counted.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <gradus/generation/steps/chain.hpp>

namespace gradus {
namespace detail {

namespace exposed {

/// What the penalties share.
template <class Edit>
class history_edit : public link_tag {
 public:
  /// The scores, with the penalty applied.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const scores_on<Device>& candidates) const {
    return active_ ? edited(candidates, context, edit_) : candidates;
  }

 protected:
  history_edit(Edit edit, bool active) : edit_(edit), active_(active) {}

 private:
  Edit edit_;
  bool active_;
};

}  // namespace exposed

using exposed::history_edit;

inline float positive_factor(std::string_view name, double value) {
  return static_cast<float>(valid(name, value, value >= 1e-30 && value <= 1e30, "a positive number"));
}

inline float finite_amount(std::string_view name, double value) {
  return static_cast<float>(valid(name, value, std::fabs(value) <= 1e30, "a finite number"));
}

}  // namespace detail

/// Above 1, discourages each token that the row holds, prompt included. It divides a positive score and multiplies a
/// negative one.
struct repetition_penalty : detail::history_edit<detail::edits::repetition> {
  /// \throws invalid_argument if `penalty` is not a positive number.
  explicit repetition_penalty(double penalty)
      : history_edit({detail::positive_factor("repetition_penalty", penalty), false}, penalty != 1) {}
};

/// The inverse of `repetition_penalty`, over the prompt: above 1 it favours the prompt's tokens.
struct encoder_repetition_penalty : detail::history_edit<detail::edits::repetition> {
  /// \throws invalid_argument if `penalty` is not a positive number.
  explicit encoder_repetition_penalty(double penalty)
      : history_edit({1 / detail::positive_factor("encoder_repetition_penalty", penalty), true}, penalty != 1) {}
};

/// Subtracts `penalty` from a token's score for each time that the row has generated it.
struct frequency_penalty : detail::history_edit<detail::edits::occurrence> {
  /// \throws invalid_argument if `penalty` is not finite.
  explicit frequency_penalty(double penalty)
      : history_edit({detail::finite_amount("frequency_penalty", penalty), true}, penalty != 0) {}
};

/// Subtracts `penalty` once from the score of each token that the row has generated.
struct presence_penalty : detail::history_edit<detail::edits::occurrence> {
  /// \throws invalid_argument if `penalty` is not finite.
  explicit presence_penalty(double penalty)
      : history_edit({detail::finite_amount("presence_penalty", penalty), false}, penalty != 0) {}
};

/// Bans every token that would complete an n-gram that the row already holds. 0 bans none.
struct no_repeat_ngram : detail::history_edit<detail::edits::ban_ngrams> {
  /// \throws invalid_argument if `size` is negative.
  explicit no_repeat_ngram(index_t size)
      : history_edit({detail::valid("no_repeat_ngram_size", size, size >= 0, "0 or more"), false}, size > 0) {}
};

/// Bans every token that would complete an n-gram of the prompt. 0 bans none.
struct encoder_no_repeat_ngram : detail::history_edit<detail::edits::ban_ngrams> {
  /// \throws invalid_argument if `size` is negative.
  explicit encoder_no_repeat_ngram(index_t size)
      : history_edit({detail::valid("encoder_no_repeat_ngram_size", size, size >= 0, "0 or more"), true}, size > 0) {}
};

/// The strength of a `dry_penalty`.
struct dry_options {
  double multiplier = 0.8;           ///< The penalty for the shortest repetition. 0 turns it off.
  double base = 1.75;                ///< It grows by this factor with each further token.
  index_t allowed_length = 2;        ///< The length of the shortest repetition that is penalised.
  std::vector<token_id> breakers{};  ///< No repetition reaches across one of these, and they are never penalised.
};

/// DRY: a token that would lengthen a repetition of n tokens, where n is at least `allowed_length`, loses
/// multiplier * base^(n - allowed_length).
class dry_penalty : public detail::link_tag {
 public:
  /// \throws invalid_argument if `multiplier` is negative, or `base` or `allowed_length` is below 1.
  explicit dry_penalty(dry_options options = {}) : options_(std::move(options)) {
    const dry_options& o = options_;
    detail::valid("dry_multiplier", o.multiplier, o.multiplier >= 0 && o.multiplier <= 1e30, "0 or more");
    detail::valid("dry_base", o.base, o.base >= 1 && o.base <= 1e30, "1 or more");
    detail::valid("dry_allowed_length", o.allowed_length, o.allowed_length > 0, "positive");
    std::sort(options_.breakers.begin(), options_.breakers.end());
  }

  /// The scores, with the penalty applied.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const detail::scores_on<Device>& candidates) const {
    using namespace detail;
    if (options_.multiplier == 0) return candidates;
    const storage breakers = uploaded<token_id>(Device::id, options_.breakers);
    const storage scratch = storage_for<std::int32_t>(Device::id, context.size() * view_of(context).stride);
    return edited(candidates, context,
                  edits::dont_repeat{static_cast<float>(options_.multiplier),
                                     static_cast<float>(options_.base),
                                     options_.allowed_length,
                                     {breakers.data<token_id>(), std::ssize(options_.breakers)},
                                     scratch.data<std::int32_t>()});
  }

 private:
  dry_options options_;
};

}  // namespace gradus
