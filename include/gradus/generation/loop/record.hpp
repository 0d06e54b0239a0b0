#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <gradus/generation/loop/record_core.hpp>
#include <gradus/generation/strategies/strategy.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// What a loop has generated: the second state of `decode`, in place of a mask. Copies refer to one record, so a copy
/// that is kept outside the loop has the text so far if a step throws.
template <known_device Device = cpu>
class generation_record {
 public:
  /// Starts the strategy on the first rows, which are one for each prompt.
  template <class Strategy>
  generation_record(Strategy& search, const sequences<Device>& start, record_options options = {})
      : core_(std::make_shared<detail::record_core>(Device::id, detail::states_of(start),
                                                    detail::declared_traits(search), std::move(options))) {
    static_assert(sizeof(detail::first_mistake<detail::unless<strategy<Strategy, Device>, not_a_strategy<Strategy>>,
                                               detail::event_mistake<Strategy, Device>>));
    detail::notify_start(search, start);
  }

  /// Takes down a step. `logits` are the model's own, from which the strategy chose.
  void add(const continuation<Device>& next, const scores<Device>& logits);

  /// Whether every row has ended, the time is up, or the call is cancelled.
  [[nodiscard]] bool done() const { return core_->done(); }

  /// Ends the rows that still run, and gives the result. They end as `time` or `cancelled` if that is the cause, and
  /// else as `length`.
  [[nodiscard]] generation_result finish() { return core_->finish(); }

 private:
  friend detail::access;

  std::shared_ptr<detail::record_core> core_;
};

template <known_device Device>
void generation_record<Device>::add(const continuation<Device>& next, const scores<Device>& logits) {
  using namespace detail;
  check_sizes(next, logits.rows());
  log_tokens_kernel log = core_->log_for(next.size(), next.rows());
  const auto tokens = contiguous(next.tokens);
  const auto logprobs = contiguous(next.logprobs);
  const auto reasons = contiguous(next.reasons);
  log.next = {device_data(tokens), device_data(logprobs), device_data(reasons), nullptr, nullptr, nullptr};
  std::optional<per_batch<std::int32_t, Device>> parents, groups;
  std::optional<per_batch<float, Device>> ranks;
  if (next.parents) log.next.parents = device_data(parents.emplace(next.parents->on_device()));
  if (next.groups) log.next.groups = device_data(groups.emplace(contiguous(*next.groups)));
  if (next.scores) log.next.scores = device_data(ranks.emplace(contiguous(*next.scores)));
  std::optional<decltype(best_tokens(logits, 1))> top;
  if (log.alternatives > 0) {
    top = best_log_probabilities(logits, log.alternatives);
    log.rows = logits.rows();
    log.top_ids = device_data(top->indices);
    log.top_logprobs = device_data(top->values);
  }
  launch<Device>(log);
  if (graph::recording(Device::id) == nullptr) core_->count_step();
}

GRADUS_COMPILED_CLASS(generation_record)

}  // namespace gradus
