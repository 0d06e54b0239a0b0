#pragma once

#include <algorithm>
#include <exception>
#include <list>
#include <span>
#include <utility>
#include <vector>

#include <gradus/runtime/lockstep.hpp>
#include <gradus/serving/job.hpp>

namespace gradus::detail {

/// Continuous batching: between any two steps, requests leave the batch and others join it.
template <class Device>
class worker {
 public:
  using job_type = job<Device>;

  worker(const erased_model<Device>& model, scheduler<Device>& shared) : model_(model), shared_(shared) {
    readers_.reserve(static_cast<std::size_t>(shared.options().max_batch));
  }

  /// Returns once the scheduler is closed and every request has its answer.
  void run(int threads) noexcept {
    const thread_count own_threads(threads);
    graph::may_record_unasked = shared_.options().use_graphs;
    while (admit()) {
      index_t prefill_budget = shared_.options().prefill_tokens;
      readers_.clear();
      for (job_type& each : jobs_) {
        if (each.begin_step(prefill_budget)) readers_.push_back(&each);
      }
      read_by_format(readers_);
      jobs_.remove_if([](job_type& each) { return each.report(); });
    }
  }

 private:
  /// False if there will be no more work.
  bool admit() noexcept {
    index_t rows = 0;
    for (const job_type& each : jobs_) rows += each.rows();
    auto taken = shared_.take(std::ssize(jobs_), rows);
    for (request<Device>& asked : taken) {
      try {
        jobs_.emplace_back(model_, shared_, std::move(asked));
      } catch (...) {
        asked.plan.reset();
        shared_.release(asked.reserved_bytes, std::nullopt);
        asked.channel->send_current_failure();
      }
    }
    return !jobs_.empty() || !taken.empty();
  }

  /// One pass over the weights serves all the caches of one format.
  void read_by_format(std::span<job_type*> readers) noexcept {
    while (!readers.empty()) {
      const cache_format format = readers.front()->format();
      const auto others = std::partition(readers.begin(), readers.end(),
                                         [&](const job_type* each) { return each->format() == format; });
      read({readers.begin(), others});
      readers = {others, readers.end()};
    }
  }

  void read(std::span<job_type*> readers) noexcept {
    index_t together = 0;
    if constexpr (!std::same_as<Device, cpu>) {
      const auto joins = [](const job_type* each) { return each->selects_in_lockstep(); };
      together = std::partition(readers.begin(), readers.end(), joins) - readers.begin();
    }
    std::vector<logit_tensor<Device>> logits;
    try {
      const fault_scope faults(Device::id);
      std::vector<joint_call<erased_input<Device>>> calls;
      calls.reserve(readers.size());
      hidden_request hidden;
      for (const job_type* each : readers) {
        calls.push_back(each->call());
        hidden = hidden | each->hidden();
      }
      logits = model_.read_together(calls, keeping(hidden));
    } catch (...) {
      for (job_type* each : readers) each->repeat_alone();
      return;
    }
    if constexpr (!std::same_as<Device, cpu>) {
      if (together > 0) select_together(readers.first(together), logits);
    }
    for (index_t i = together; i < std::ssize(readers); ++i) readers[i]->end_step(logits[i]);
  }

  /// Each keeps its own steps and its own faults, but they share their launches and one wait.
  void select_together(std::span<job_type* const> jobs, std::span<const logit_tensor<Device>> logits) noexcept {
    std::vector<fault> faults;
    std::exception_ptr failed;
    try {
      lockstep all(Device::id, std::ssize(jobs));
      for (std::size_t i = 0; i < jobs.size(); ++i) all.add([&] { jobs[i]->begin_selection(logits[i]); });
      faults = all.finish();
    } catch (...) {
      failed = std::current_exception();
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i]->end_selection([&] {
        if (failed) std::rethrow_exception(failed);
        if (faults[i].kind != fault::none) throw_fault(faults[i]);
      });
    }
  }

  const erased_model<Device>& model_;
  scheduler<Device>& shared_;
  std::list<job_type> jobs_;
  std::vector<job_type*> readers_;  ///< Those that have a call for this step. It never needs more than it reserves.
};

}  // namespace gradus::detail
