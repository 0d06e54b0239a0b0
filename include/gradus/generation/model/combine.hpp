#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/queries.hpp>
#include <gradus/generation/options/options.hpp>

namespace gradus {
namespace detail {

/// The first model's state, and the whole input of the second, whose rows may begin differently.
template <class FirstState, class SecondInput>
struct paired_state {
  FirstState first;
  SecondInput second;

  void reorder(std::span<const index_t> parents)
    requires reorderable<FirstState> && reorderable<decltype(second.state)>
  {
    first.reorder(parents);
    second.tokens.reorder(parents);
    second.state.reorder(parents);
  }
};

template <class Logits>
inline constexpr index_t static_vocabulary = static_rank<Logits> > 0
                                                 ? declared_shape<typename Logits::shape_type>.back().size
                                                 : dynamic;

inline void require_same_vocabulary(index_t first, index_t second) {
  if (first == second) return;
  fail(failure_code::shape_mismatch, "combine: the models' vocabularies differ: ", first, " and ", second, " tokens");
}

namespace exposed {

/// What `combine` gives: two models that generate the same tokens, as one.
template <class First, class Second, class Mix, class Prompts>
class combined_model {
 public:
  using device_type = device_of_model<First>;  ///< The first model's.

  /// \private
  combined_model(First first, Second second, Mix mix, Prompts prompts)
      : first_(std::move(first)), second_(std::move(second)), mix_(std::move(mix)), prompts_(std::move(prompts)) {
    if constexpr (requires { first_.config().vocab_size + second_.config().vocab_size; }) {
      require_same_vocabulary(first_.config().vocab_size, second_.config().vocab_size);
    }
  }

  /// The first model's end and padding tokens.
  [[nodiscard]] special_token_ids special_tokens() const { return first_.special_tokens(); }

  /// The first model's sizes.
  [[nodiscard]] decltype(auto) config() const
    requires requires(const First& first) { first.config(); }
  {
    return first_.config();
  }

  /// The first model's options.
  [[nodiscard]] generation_options default_options() const { return defaults_of(first_); }

  /// The lesser of the two models' limits.
  [[nodiscard]] std::optional<index_t> position_limit() const {
    const auto first = detail::position_limit(first_);
    const auto second = detail::position_limit(second_);
    return first && second ? std::min(first, second) : std::max(first, second);
  }

  /// Starts both models, and gives the input of the first step.
  /// \throws shape_mismatch if the second model is not given one prompt for each of the first's.
  template <class Device>
    requires language_model<First, Device> && language_model<Second, Device>
  [[nodiscard]] auto start(const sequences<Device>& prompts) const {
    auto first = first_.start(prompts);
    auto second = second_.start(prompts_(prompts));
    require_one_per_row("combine", second.tokens.size(), prompts.size());
    using state = paired_state<decltype(first.state), decltype(second)>;
    return model_input{std::move(first.tokens), state{std::move(first.state), std::move(second)}};
  }

  /// Calls both models, and mixes their scores.
  /// \throws invalid_argument if the rows were truncated.
  /// \throws shape_mismatch if the vocabularies differ in size.
  template <class Device, class State>
  auto operator()(model_input<sequences<Device>, State> input) const {
    auto& follower = input.state.second;
    for (index_t back = lag(input.tokens, follower.tokens); back-- > 0;)
      follower.tokens.append(input.tokens.last_tokens(back));

    auto first = first_(model_input{std::move(input.tokens), std::move(input.state.first)});
    const auto a = clone(last_scores<Device>(first.logits));  // The two may lend one buffer.
    auto second = second_(std::move(follower));
    const auto b = last_scores<Device>(second.logits);
    static_assert(sizeof(learning_mistake<std::remove_const_t<decltype(a)>, std::remove_const_t<decltype(b)>>));
    require_same_vocabulary(a.sizes()[1], b.sizes()[1]);
    return model_output{mix_(score_matrix<Device>(a), score_matrix<Device>(b)), std::move(first.tokens),
                        State{std::move(first.state), {std::move(second.tokens), std::move(second.state)}}};
  }

 private:
  template <class Device, class Logits>
  static auto last_scores(const Logits& logits) {
    return checked<score_matrix<Device, static_vocabulary<Logits>>>(last_position<Device>("combine", array_of(logits)));
  }

  /// How many tokens every row of the follower is behind.
  template <class Rows>
  static index_t lag(const Rows& leader, const Rows& follower) {
    const index_t behind = leader.size() == 0 ? 0 : leader.generated_count(0) - follower.generated_count(0);
    for (index_t row = 0; row < leader.size(); ++row) {
      if (behind >= 0 && leader.generated_count(row) - follower.generated_count(row) == behind) continue;
      fail(failure_code::invalid_argument, "combine: the rows were truncated, so the model must be started again");
    }
    return behind;
  }

  First first_;
  Second second_;
  Mix mix_;
  Prompts prompts_;
};

}  // namespace exposed
}  // namespace detail

/// Makes one model of two. `mix` takes both models' scores, [batch, vocab], and gives those of the pair. `prompts`
/// makes the second model's prompts from the first's. Vocabulary sizes that differ are refused: at compile time if both
/// are pinned. The position limit is judged on the first model's rows, so a longer row of the second that passes it is
/// an error.
/// \throws shape_mismatch if the vocabularies differ in size.
template <class First, class Second, class Mix, class Prompts = std::identity>
detail::exposed::combined_model<First, Second, Mix, Prompts> combine(First first, Second second, Mix mix,
                                                                     Prompts prompts = {}) {
  return {std::move(first), std::move(second), std::move(mix), std::move(prompts)};
}

}  // namespace gradus
