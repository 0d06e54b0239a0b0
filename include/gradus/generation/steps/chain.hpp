#pragma once

// Processors and selectors, and how they join with `|`.

#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <gradus/generation/context/scores.hpp>
#include <gradus/generation/steps/events.hpp>
#include <gradus/tensor/concepts.hpp>

namespace gradus {
namespace detail {

template <class Step, class Device>
using step_result = std::invoke_result_t<Step&, const sequences<Device>&, scores<Device>>;

namespace exposed {
/// The base of the library's processors and selectors, through which `|` is found.
struct link_tag {};
}  // namespace exposed

using exposed::link_tag;

}  // namespace detail

/// A step that changes scores: a callable from (context, scores) to scores, or to a tensor [batch, vocab].
template <class Step, class Device = cpu>
concept processor = std::same_as<detail::step_result<Step, Device>, scores<Device>> ||
                    checkable_as<detail::step_result<Step, Device>, score_matrix<Device>>;

/// A step that chooses: a callable from (context, scores) to one token for each row.
template <class Step, class Device = cpu>
concept selector = checkable_as<detail::step_result<Step, Device>, per_batch<token_id, Device>>;

namespace detail {

template <class Device, class Step, class... Later>
struct chain_mistake
    : first_of<unless<processor<Step, Device>, not_a_processor<Step>>, typename chain_mistake<Device, Later...>::type> {
};

template <class Device, class Last>
struct chain_mistake<Device, Last> {
  using type = unless<processor<Last, Device> || selector<Last, Device>, not_a_processor<Last>>;
};

[[gnu::noinline]] inline void require_same_scores(const extents& expected, const extents& actual) {
  if (actual != expected)
    fail(failure_code::shape_mismatch, "processor: expected scores ", expected, ", but got ", actual);
}

/// Replaces `current` by what a processor makes of it.
template <class Step, class Device>
void process_with(Step& step, const sequences<Device>& context, scores<Device>& current) {
  if constexpr (processor<Step, Device>) {
    const extents expected{context.size(), current.vocab_size()};
    auto hidden = core_of(current).hidden;
    current = step(context, std::move(current));
    core_of(current).hidden = std::move(hidden);
    require_same_scores(expected, core_of(current).values.sizes());
  }
}

template <class Step, class Device>
per_batch<token_id, Device> select_with(Step& step, const sequences<Device>& context, scores<Device>&& current) {
  const auto tokens = step(context, std::move(current));
  require_one_per_row("selector", tokens.element_count(), context.size());
  return checked_as<per_batch<token_id, Device>>("selector", tokens);
}

}  // namespace detail

/// Steps applied from left to right. It is a selector if the last one is, and else a processor.
template <class... Steps>
class chain : public detail::link_tag, public detail::forwards_events<chain<Steps...>> {
 public:
  /// Holds the steps, in order.
  explicit chain(Steps... each) : core_(std::move(each)...) {}

  /// Applies the steps, and gives the last one's scores or tokens.
  /// \throws shape_mismatch if a processor changes the shape of the scores, or a selector does not give one token for
  /// each row.
  template <class Device>
  auto operator()(const sequences<Device>& context, detail::scores_on<Device> current) {
    constexpr std::size_t last = sizeof...(Steps) - 1;
    static_assert(sizeof(detail::first_mistake<typename detail::chain_mistake<Device, Steps...>::type,
                                               detail::event_mistake<Steps, Device>...>));
    [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      (detail::process_with(boost::hana::at_c<Position>(core_), context, current), ...);
    }(std::make_index_sequence<last>{});

    auto& step = boost::hana::at_c<last>(core_);
    if constexpr (selector<decltype(step), Device>) {
      return detail::select_with(step, context, std::move(current));
    } else {
      detail::process_with(step, context, current);
      return current;
    }
  }

 private:
  friend detail::access;

  boost::hana::tuple<Steps...> core_;
};

namespace detail {

/// A chain is judged by its steps, and not by calling it, which would report the same mistake a second time.
template <class Step, class Device>
struct selector_check {
  using type = unless<selector<Step, Device>, not_a_selector<Step>>;
};

template <class... Steps, class Device>
struct selector_check<chain<Steps...>, Device>
    : std::conditional_t<no_mistake<typename chain_mistake<Device, Steps...>::type>,
                         selector_check<chain<Steps...>&, Device>, chain_mistake<Device, Steps...>> {};

template <class Step, class Device>
using selector_mistake = typename selector_check<Step, Device>::type;

template <class Step>
hana::tuple<Step> steps_of(Step step) {
  return hana::tuple<Step>(std::move(step));
}

template <class... Steps>
hana::tuple<Steps...> steps_of(chain<Steps...> joined) {
  return std::move(core_of(joined));
}

namespace exposed {

/// Joins steps into a `chain`: `temperature{0.8} | top_k{40} | sample{seed}`. One of the two may be a lambda;
/// `chain{first, second}` joins two lambdas.
template <class First, class Second>
  requires std::is_base_of_v<link_tag, First> || std::is_base_of_v<link_tag, Second>
auto operator|(First first, Second second) {
  return hana::unpack(hana::concat(steps_of(std::move(first)), steps_of(std::move(second))),
                      []<class... Steps>(Steps... steps) { return chain<Steps...>(std::move(steps)...); });
}

}  // namespace exposed

/// Refuses a parameter that is NaN or outside its range, in the name of its option.
template <class Value>
Value valid(std::string_view name, Value value, bool acceptable, std::string_view range) {
  if (!acceptable) fail(failure_code::invalid_argument, name, ": ", value, " is not ", range);
  return value;
}

}  // namespace detail
}  // namespace gradus
