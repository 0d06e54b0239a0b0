#pragma once

// The steps of a greedy loop, after those of Hasktorch's generation module. A row is unfinished until it has emitted
// an end token; that token is kept, and only padding follows it.

#include <concepts>
#include <span>
#include <utility>

#include <gradus/generation/loop/decode.hpp>
#include <gradus/generation/model/concepts.hpp>
#include <gradus/generation/steps/selectors.hpp>
#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

template <known_device Device>
class generation_record;

namespace detail {

template <class X>
using device_of = typename X::device_type;

/// One value for each row of the batch that `A` and `B` both describe, with all that either knows of it.
template <class T, class A, class B>
using joint_batch = tensor<
    typename deduction<rules::same, shape<dim<axis::batch>>,
                       typename deduction<rules::same, typename A::shape_type, typename B::shape_type>::type>::type,
    T, common_device<device_of<A>, device_of<B>>>;

/// The type of one value for each row of some logits.
template <class T, class Logits>
using batch_like = tensor<shape<dim<axis::batch, declared_shape<typename Logits::shape_type>.or_rank(1)[0].size>>, T,
                          device_of<Logits>>;

template <class Result, class Next>
Result pad_finished(token_id pad, const array& unfinished, const Next& next) {
  const auto mask =
      wrap_checked<tensor<typename Result::shape_type, bool, device_of<Result>>>("unfinished sequences", unfinished);
  infer<rules::same>("unfinished sequences", shape_of(mask), shape_of(next));
  return where(mask, next, pad);
}

template <class Result, class Next>
Result still_unfinished(std::span<const token_id> eos, const Next& next, const array& unfinished) {
  auto result = wrap_checked<Result>("unfinished sequences", unfinished);
  infer<rules::same>("unfinished sequences", shape_of(result), shape_of(next));
  for (const token_id id : eos) result = result && next != id;
  return result;
}

namespace exposed {

/// The type of `all_sequences_finished`.
struct all_finished : condition_tag {
  /// Whether no row of the mask is true.
  template <any_tensor Unfinished>
  bool operator()(const Unfinished& unfinished) const {
    const auto mask = checked_as<per_batch<bool, device_of<Unfinished>>>("all_sequences_finished", unfinished);
    const auto on_host = to<cpu>(mask);
    for (index_t row = 0; row < on_host.element_count(); ++row) {
      if (on_host(row)) return false;
    }
    return true;
  }

  /// The same, as a loop condition.
  template <class X, any_tensor Unfinished>
  bool operator()(const X& /*input*/, const Unfinished& unfinished) const {
    return (*this)(unfinished);
  }

  /// Whether the record is done.
  template <class X, class Device>
  bool operator()(const X& /*input*/, const generation_record<Device>& record) const {
    return record.done();
  }
};

/// What `prep_next` gives.
template <class Next>
struct next_appender {
  /// \private
  Next next;

  /// The tokens, with the next one at the end of each row.
  template <class Logits, class Tokens>
  auto operator()(const Logits& logits, Tokens tokens) const {
    if constexpr (!any_tensor<Next> && !std::invocable<const Next&, const Logits&>) {
      static_assert(sizeof(not_a_selector<Next>));
      return tokens;
    } else if constexpr (!any_tensor<Next>) {
      return next_appender<decltype(next(logits))>{next(logits)}(logits, std::move(tokens));
    } else if constexpr (any_tensor<Tokens>) {
      return cat<nth<1>>(tokens, unsqueeze<nth<1>>(next));
    } else {
      tokens.append(checked_as<per_batch<token_id, device_of<Tokens>>>("prep_next", next));
      return tokens;
    }
  }
};

}  // namespace exposed

}  // namespace detail

/// The mask with which a loop starts: true for every row.
template <class Device>
per_batch<bool, Device> unfinished_sequences(const sequences<Device>& prompts) {
  return ones<per_batch<bool, Device>>({prompts.size()});
}

/// A loop condition, on a mask or a `generation_record`. It can also be called on the mask alone, and waits for that.
inline constexpr detail::exposed::all_finished all_sequences_finished{};

/// The next tokens, with `pad` in the rows that are finished.
template <any_tensor Unfinished, any_tensor Next>
auto apply_unfinished_sequences(token_id pad, const Unfinished& unfinished, const Next& next) {
  using namespace detail;
  using result = joint_batch<token_id, Next, Unfinished>;
  static_assert(sizeof(first_mistake<learning_mistake<result, Next>,
                                     learning_mistake<joint_batch<bool, Next, Unfinished>, Unfinished>>));
  return pad_finished<result>(pad, array_of(unfinished), wrap_checked<result>("next tokens", array_of(next)));
}

/// The mask, less the rows whose next token is one of `eos`.
template <any_tensor Next, any_tensor Unfinished>
auto update_unfinished_sequences(const std::vector<token_id>& eos, const Next& next, const Unfinished& unfinished) {
  using namespace detail;
  using tokens = joint_batch<token_id, Next, Unfinished>;
  using result = joint_batch<bool, Next, Unfinished>;
  static_assert(sizeof(first_mistake<learning_mistake<tokens, Next>, learning_mistake<result, Unfinished>>));
  return still_unfinished<result>(eos, wrap_checked<tokens>("next tokens", array_of(next)), array_of(unfinished));
}

/// The same for one end token.
template <any_tensor Next, any_tensor Unfinished>
auto update_unfinished_sequences(std::integral auto eos, const Next& next, const Unfinished& unfinished) {
  return update_unfinished_sequences(std::vector{static_cast<token_id>(eos)}, next, unfinished);
}

/// The best token at the last position of each unfinished row, and the mask after it.
template <any_tensor Logits, any_tensor Unfinished>
auto greedy_next_tokens(const Logits& logits, const Unfinished& unfinished, const special_token_ids& special) {
  using namespace detail;
  using tokens = joint_batch<token_id, batch_like<token_id, Logits>, Unfinished>;
  using mask = joint_batch<bool, batch_like<bool, Logits>, Unfinished>;
  using Device = device_of<tokens>;
  static_assert(sizeof(
      first_mistake<learning_mistake<expected_logits<Logits, Device>, Logits>, learning_mistake<mask, Unfinished>>));
  static_assert(sizeof(unless<known_device<Device>, must_be_known<Device>>));

  using On = common_device<Device, cpu>;
  const scores<On> last(last_position<On>("greedy_next_tokens", array_of(logits)));
  const auto open = contiguous(wrap_checked<per_batch<bool, On>>("unfinished sequences", array_of(unfinished)));
  const auto best = best_of(last, nullptr, open.element_count() == last.rows() ? device_data(open) : nullptr);
  const auto next = pad_finished<tokens>(special.pad, array_of(unfinished),
                                         wrap_checked<tokens>("greedy_next_tokens", array_of(best)));
  return std::pair{next, still_unfinished<mask>(special.eos, next, array_of(unfinished))};
}

/// A callable from (logits, tokens) to the tokens with `next` at their end. `next` is a tensor [batch], or a function
/// from the logits to one. The tokens are `sequences`, or a tensor [batch, seq].
template <class Next>
detail::exposed::next_appender<Next> prep_next(Next next) {
  return {std::move(next)};
}

/// The input of the next step: the tokens that `prepare(logits, tokens)` gives, with the model's state carried along.
template <detail::given_output Output, class Prepare>
auto output_to_input(Output&& given, const Prepare& prepare) {
  static_assert(sizeof(detail::move_mistake<Output>));
  auto output = detail::taken(std::forward<Output>(given));
  return model_input{prepare(output.logits, std::move(output.tokens)), std::move(output.state)};
}

}  // namespace gradus
