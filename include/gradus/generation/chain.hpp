#pragma once

// Processors and selectors, and how they join with `|`.
//
// A step that keeps state for each row may have any of these members, which chains pass on:
//   start(context)      before the first call, with one row for each prompt
//   accept(context)     after a token was appended to every row
//   reorder(parents)    row i is now what row parents[i] was; parents may repeat
//   truncate(lengths)   the rows were cut back to these lengths

#include <concepts>
#include <span>
#include <type_traits>
#include <utility>

#include <boost/hana/at.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>

#include <gradus/generation/model.hpp>
#include <gradus/generation/scores.hpp>
#include <gradus/tensor/concepts.hpp>

namespace gradus {
namespace detail {

template <class Step, class Device>
using step_result = std::invoke_result_t<Step&, const sequences<Device>&, scores<Device>>;

/// The base of the library's processors and selectors, through which `|` is found.
struct link_tag {};

/// Passes the four notices on to each step of `Self::steps` that takes them.
template <class Self>
struct notifies_steps {
  template <class Device>
  void start(const sequences<Device>& context) {
    each([&](auto& step) {
      if constexpr (requires { step.start(context); }) step.start(context);
    });
  }

  template <class Device>
  void accept(const sequences<Device>& context) {
    each([&](auto& step) {
      if constexpr (requires { step.accept(context); }) step.accept(context);
    });
  }

  void reorder(std::span<const index_t> parents) {
    each([&]<class Step>(Step& step) {
      if constexpr (reorderable<Step>) step.reorder(parents);
    });
  }

  void truncate(std::span<const index_t> lengths) {
    each([&]<class Step>(Step& step) {
      if constexpr (truncatable<Step>) step.truncate(lengths);
    });
  }

 private:
  void each(const auto& visit) { hana::for_each(static_cast<Self&>(*this).steps, visit); }
};

}  // namespace detail

/// A callable from (context, scores) to scores, or to a tensor [batch, vocab].
template <class Step, class Device = cpu>
concept processor = std::same_as<detail::step_result<Step, Device>, scores<Device>> ||
                    checkable_as<detail::step_result<Step, Device>, score_matrix<Device>>;

/// A callable from (context, scores) to one token for each row.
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

}  // namespace detail

/// Steps applied from left to right. It is a selector if the last one is, and else a processor.
template <class... Steps>
struct chain : detail::link_tag, detail::notifies_steps<chain<Steps...>> {
  boost::hana::tuple<Steps...> steps;

  explicit chain(Steps... each) : steps(std::move(each)...) {}

  template <class Device>
  auto operator()(const sequences<Device>& context, detail::scores_on<Device> current) {
    constexpr std::size_t last = sizeof...(Steps) - 1;
    static_assert(sizeof(typename detail::chain_mistake<Device, Steps...>::type));
    [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      (process(boost::hana::at_c<Position>(steps), context, current), ...);
    }(std::make_index_sequence<last>{});

    auto& step = boost::hana::at_c<last>(steps);
    if constexpr (selector<decltype(step), Device>) {
      const auto tokens = step(context, std::move(current));
      detail::require_one_per_row("selector", tokens.element_count(), context.size());
      return detail::expect<per_batch<token_id, Device>>("selector", tokens);
    } else {
      process(step, context, current);
      return current;
    }
  }

 private:
  template <class Step, class Device>
  static void process(Step& step, const sequences<Device>& context, scores<Device>& current) {
    if constexpr (processor<Step, Device>) {
      const extents expected{context.size(), current.vocabulary_size()};
      current = step(context, std::move(current));
      if (const extents actual{current.rows(), current.vocabulary_size()}; actual != expected) {
        detail::fail(failure_code::shape_mismatch, "processor: expected scores ", expected, ", but got ", actual);
      }
    }
  }
};

namespace detail {

template <class Step>
hana::tuple<Step> steps_of(Step step) {
  return hana::tuple<Step>(std::move(step));
}

template <class... Steps>
hana::tuple<Steps...> steps_of(chain<Steps...> joined) {
  return std::move(joined.steps);
}

/// One of the two may be a lambda; `chain{first, second}` joins two lambdas.
template <class First, class Second>
  requires std::is_base_of_v<link_tag, First> || std::is_base_of_v<link_tag, Second>
auto operator|(First first, Second second) {
  return hana::unpack(hana::concat(steps_of(std::move(first)), steps_of(std::move(second))),
                      []<class... Steps>(Steps... steps) { return chain<Steps...>(std::move(steps)...); });
}

/// Refuses a parameter that is NaN or outside its range, in the name of its option.
template <class Value>
Value valid(std::string_view name, Value value, bool acceptable, std::string_view range) {
  if (!acceptable) fail(failure_code::invalid_argument, name, ": ", value, " is not ", range);
  return value;
}

}  // namespace detail
}  // namespace gradus
