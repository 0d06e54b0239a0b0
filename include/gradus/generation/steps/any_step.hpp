#pragma once

// Type-erased steps, for chains that are put together at run time. Copies are independent.

#include <algorithm>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <gradus/generation/steps/selectors.hpp>
#include <gradus/generation/steps/stops.hpp>

namespace gradus {
namespace detail {

namespace exposed {

/// What the `any_` steps share: they hold steps of any type, in order. Copies are independent.
template <class Role, class Device, class Result, class... Arguments>
class erased_steps {
 public:
  erased_steps() = default;

  /// Copies each step.
  [[gnu::noinline]] erased_steps(const erased_steps& other) {
    for (const auto& step : other.core_) core_.push_back(step->clone());
  }
  erased_steps(erased_steps&&) noexcept = default;

  /// Takes the other's steps.
  erased_steps& operator=(erased_steps other) noexcept {
    core_.swap(other.core_);
    return *this;
  }
  [[gnu::noinline]] ~erased_steps() = default;

  /// Whether it holds no step.
  [[nodiscard]] bool empty() const noexcept { return core_.empty(); }

  /// Tells each step that a loop begins.
  void start(const sequences<Device>& context) { notify(&interface::start, context); }

  /// Tells each step that every row has a new token.
  void accept(const sequences<Device>& context) { notify(&interface::accept, context); }

  /// Tells each step that row i is now what row `parents[i]` was.
  void reorder(std::span<const index_t> parents) { notify(&interface::reorder, parents); }

  /// Tells each step that the rows were cut back.
  void truncate(std::span<const index_t> lengths) { notify(&interface::truncate, lengths); }

 protected:
  struct interface {
    virtual ~interface() = default;
    [[nodiscard]] virtual std::unique_ptr<interface> clone() const = 0;
    [[nodiscard]] virtual bool follows_rows() const noexcept = 0;
    virtual Result call(const sequences<Device>& context, Arguments&&... arguments) = 0;
    virtual void start(const sequences<Device>& context) = 0;
    virtual void accept(const sequences<Device>& context) = 0;
    virtual void reorder(std::span<const index_t> parents) = 0;
    virtual void truncate(std::span<const index_t> lengths) = 0;
  };

  template <class Step>
  void add(Step step) {
    core_.push_back(std::make_unique<holder<Step>>(std::move(step)));
  }

  std::vector<std::unique_ptr<interface>> core_;

 private:
  friend access;

  /// `Role::call(step, context, arguments...)` gives the `Result`.
  template <class Step>
  struct holder final : interface {
    Step step;

    explicit holder(Step held) : step(std::move(held)) {}
    [[nodiscard]] std::unique_ptr<interface> clone() const override { return std::make_unique<holder>(*this); }
    [[nodiscard]] bool follows_rows() const noexcept override { return reorderable<std::unwrap_reference_t<Step>>; }
    Result call(const sequences<Device>& context, Arguments&&... arguments) override {
      return Role::call(step, context, std::forward<Arguments>(arguments)...);
    }
    void start(const sequences<Device>& context) override { notify_start(step, context); }
    void accept(const sequences<Device>& context) override { notify_accept(step, context); }
    void reorder(std::span<const index_t> parents) override { notify_reorder(step, parents); }
    void truncate(std::span<const index_t> lengths) override { notify_truncate(step, lengths); }
  };

  void notify(auto member, const auto& argument) {
    for (const auto& step : core_) ((*step).*member)(argument);
  }
};

}  // namespace exposed

using exposed::erased_steps;

/// Whether any of the steps has a member `reorder`.
bool follows_rows(const auto& steps) noexcept {
  const auto& all = core_of(steps);
  return std::any_of(all.begin(), all.end(), [](const auto& step) { return step->follows_rows(); });
}

struct processing_role {
  static void call(auto& step, const auto& context, auto& candidates) { process_with(step, context, candidates); }
};

struct selecting_role {
  template <class Device>
  static auto call(auto& step, const sequences<Device>& context, scores<Device>&& candidates) {
    return select_with(step, context, std::move(candidates));
  }
};

struct ranking_role {
  static auto call(auto& step, const auto& context, auto&& dense) {
    return step.rank(context, std::forward<decltype(dense)>(dense));
  }
};

struct stopping_role {
  static auto call(auto& step, const auto& context) { return reasons_from(step, context); }
};

template <class Step, class Erased>
concept other_than = !std::same_as<Step, Erased>;

}  // namespace detail

/// Any number of processors of any type, applied in the order in which they were added.
template <known_device Device = cpu>
class any_processor : public detail::link_tag,
                      public detail::erased_steps<detail::processing_role, Device, void, scores<Device>&> {
 public:
  any_processor() = default;

  /// Holds one processor, or a chain of them.
  template <detail::other_than<any_processor> Step>
  any_processor(Step step) {
    using mistake = detail::first_mistake<detail::unless<processor<Step, Device>, not_a_processor<Step>>,
                                          detail::event_mistake<Step, Device>>;
    static_assert(sizeof(mistake));
    if constexpr (detail::no_mistake<mistake>) this->add(std::move(step));
  }

  /// Adds processors at the end.
  [[gnu::noinline]] any_processor& operator|=(any_processor more) {
    for (auto& step : more.core_) this->core_.push_back(std::move(step));
    return *this;
  }

  /// Applies each processor in turn.
  scores<Device> operator()(const sequences<Device>& context, scores<Device> candidates) {
    for (const auto& step : this->core_) step->call(context, candidates);
    return candidates;
  }
};

/// A selector of any type.
template <known_device Device = cpu>
class any_selector
    : public detail::link_tag,
      public detail::erased_steps<detail::selecting_role, Device, per_batch<token_id, Device>, scores<Device>> {
 public:
  /// Holds `greedy`.
  any_selector() : any_selector(greedy{}) {}

  /// Holds a selector, or a chain that ends with one.
  template <detail::other_than<any_selector> Step>
  any_selector(Step step) {
    using mistake = detail::first_mistake<detail::unless<selector<Step, Device>, not_a_selector<Step>>,
                                          detail::event_mistake<Step, Device>>;
    static_assert(sizeof(mistake));
    if constexpr (detail::no_mistake<mistake>) this->add(std::move(step));
  }

  /// Chooses a token for each row.
  per_batch<token_id, Device> operator()(const sequences<Device>& context, scores<Device> candidates) {
    return this->core_.front()->call(context, std::move(candidates));
  }
};

/// Any selector with a member `rank`, which beam search needs: `greedy`, `sample` or `torch_sample`.
template <known_device Device = cpu>
class any_ranker
    : public detail::erased_steps<detail::ranking_role, Device, score_matrix<Device>, score_matrix<Device>> {
 public:
  /// Holds `greedy`.
  any_ranker() : any_ranker(greedy{}) {}

  /// Holds such a selector.
  template <detail::other_than<any_ranker> Step>
  any_ranker(Step step) {
    this->add(std::move(step));
  }

  /// The keys by which the selector would order all tokens.
  score_matrix<Device> rank(const sequences<Device>& context, score_matrix<Device> dense) {
    return this->core_.front()->call(context, std::move(dense));
  }
};

/// Any number of stops of any type, of which the first with a reason wins.
template <known_device Device = cpu>
class any_stop : public detail::stop_tag,
                 public detail::erased_steps<detail::stopping_role, Device, finish_reasons<Device>> {
 public:
  any_stop() = default;

  /// Holds one stop, or several that `||` has joined.
  template <detail::other_than<any_stop> Step>
  any_stop(Step step) {
    using mistake = detail::first_mistake<detail::unless<stop_criterion<Step, Device>, not_a_stop<Step>>,
                                          detail::event_mistake<Step, Device>>;
    static_assert(sizeof(mistake));
    if constexpr (detail::no_mistake<mistake>) this->add(std::move(step));
  }

  /// Adds stops at the end.
  [[gnu::noinline]] any_stop& operator|=(any_stop more) {
    for (auto& step : more.core_) this->core_.push_back(std::move(step));
    return *this;
  }

  /// Each row's reason to end, or none.
  finish_reasons<Device> operator()(const sequences<Device>& context) {
    auto reasons = zeros<finish_reasons<Device>>({context.size()});
    for (const auto& step : this->core_) reasons = where(reasons != 0, reasons, step->call(context));
    return reasons;
  }
};

}  // namespace gradus
