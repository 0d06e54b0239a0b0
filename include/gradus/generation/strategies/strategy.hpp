#pragma once

/// A strategy decides how a batch goes on. Beside its call it may have these members:
/// - `traits()` gives its `strategy_traits`.
/// - `start(context)` comes before the first call, with one row for each prompt.
/// - `reorder(rows)` says that the loop has kept only these of the rows that the last continuation made.
/// - `selector()` gives the `any_selector` with which a drafter should guess.

#include <concepts>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <gradus/generation/steps/any_step.hpp>
#include <gradus/generation/strategies/continuation.hpp>
#include <gradus/generation/strategies/strategy_traits.hpp>

namespace gradus {

/// A callable from (context, scores) to a `continuation`.
template <class Strategy, class Device = cpu>
concept strategy = std::same_as<std::invoke_result_t<Strategy&, const sequences<Device>&, const scores<Device>&>,
                                continuation<Device>>;

namespace detail {

template <class Strategy>
strategy_traits declared_traits(Strategy& search) {
  if constexpr (requires { unwrapped(search).traits(); }) return unwrapped(search).traits();
  return {};
}

template <class Device, class Strategy>
const any_selector<Device>& selector_for_drafts(Strategy& search) {
  if constexpr (requires { unwrapped(search).selector(); }) {
    return unwrapped(search).selector();
  } else {
    static const any_selector<Device> best;
    return best;
  }
}

}  // namespace detail

/// A strategy that is chosen at run time. It is move-only.
template <known_device Device = cpu>
class any_strategy {
 public:
  /// Holds a strategy.
  template <detail::other_than<any_strategy> Strategy>
  any_strategy(Strategy search) {
    using mistake = detail::first_mistake<detail::unless<strategy<Strategy, Device>, not_a_strategy<Strategy>>,
                                          detail::event_mistake<Strategy, Device>>;
    static_assert(sizeof(mistake));
    if constexpr (detail::no_mistake<mistake>) held_ = std::make_unique<holder<Strategy>>(std::move(search));
  }

  /// Asks it how the batch goes on.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits) {
    return held_->call(context, logits);
  }

  /// Its traits, or the defaults.
  [[nodiscard]] strategy_traits traits() const { return held_->traits(); }

  /// Tells it that a loop begins.
  void start(const sequences<Device>& context) { held_->start(context); }

  /// Tells it that only these rows are kept.
  void reorder(std::span<const index_t> rows) { held_->reorder(rows); }

  /// Its selector for drafters, or `greedy`.
  [[nodiscard]] const any_selector<Device>& selector() const { return held_->selector(); }

 private:
  struct interface {
    virtual ~interface() = default;
    virtual continuation<Device> call(const sequences<Device>& context, const scores<Device>& logits) = 0;
    virtual strategy_traits traits() = 0;
    virtual void start(const sequences<Device>& context) = 0;
    virtual void reorder(std::span<const index_t> rows) = 0;
    virtual const any_selector<Device>& selector() = 0;
  };

  template <class Strategy>
  struct holder final : interface {
    Strategy search;

    explicit holder(Strategy held) : search(std::move(held)) {}
    continuation<Device> call(const sequences<Device>& context, const scores<Device>& logits) override {
      return search(context, logits);
    }
    strategy_traits traits() override { return detail::declared_traits(search); }
    void start(const sequences<Device>& context) override { detail::notify_start(search, context); }
    void reorder(std::span<const index_t> rows) override { detail::notify_reorder(search, rows); }
    const any_selector<Device>& selector() override { return detail::selector_for_drafts<Device>(search); }
  };

  std::unique_ptr<interface> held_;
};

}  // namespace gradus
