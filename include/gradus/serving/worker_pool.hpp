#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <gradus/serving/worker.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// A scheduler, and the threads that work for it. The model must outlive it.
template <class Device>
class worker_pool {
 public:
  worker_pool(const erased_model<Device>& model, index_t workers, const backend_options& options);

  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool();

  /// Queues a request, or else sends the refusal as its answer.
  void submit(std::span<const token_id> prompt, const generation_options& options, generation_hooks<Device>&& hooks,
              const std::shared_ptr<answer_channel>& channel) noexcept;

  void shutdown();

  [[nodiscard]] backend_status status() const;

 private:
  const erased_model<Device>& model_;
  scheduler<Device> shared_;
  std::mutex joining_;
  std::vector<std::jthread> threads_;
};

template <class Device>
worker_pool<Device>::worker_pool(const erased_model<Device>& model, index_t workers, const backend_options& options)
    : model_(model), shared_(options, workers) {
  const index_t available = threads_for(thread_count::limit, index_t{1} << 30U);
  const auto threads =
      static_cast<int>(options.threads > 0 ? options.threads : std::max<index_t>(1, available / workers));
  try {
    for (index_t i = 0; i < workers; ++i)
      threads_.emplace_back([own = worker<Device>(model, shared_), threads]() mutable { own.run(threads); });
  } catch (...) {
    shutdown();
    throw;
  }
}

template <class Device>
worker_pool<Device>::~worker_pool() {
  shutdown();
}

template <class Device>
void worker_pool<Device>::submit(std::span<const token_id> prompt, const generation_options& options,
                                 generation_hooks<Device>&& hooks,
                                 const std::shared_ptr<answer_channel>& channel) noexcept {
  try {
    hooks.cancel = channel->cancellation();
    generation_options resolved = resolve_options(model_, options);
    // A device reports a fault only when it is waited for. These two keep that from reaching another request.
    resolved.ignore_eos.reset();
    resolved.trim_logits.reset();  // Logits for a whole prompt would lie outside every bound.
    resolved.threads.reset();
    resolved.static_shapes = resolved.static_shapes.value_or(false);  // Unasked, they would keep it out of the batch.
    require_known_ids("prompt", prompt, model_.traits.vocabulary_bound);
    const index_t length = std::ssize(prompt);
    if (const auto limit = model_.traits.position_limit; limit && length > *limit) fail_past_limit(length, *limit);
    const bool on_device = steps_stay_on_device(resolved, hooks) && resolved.num_beams.value_or(1) == 1;
    generation_plan<Device> plan =
        plan_resolved(model_.traits, model_.special_tokens().pad, resolved, std::exchange(hooks, {}));
    const index_t bytes = bytes_to_reserve(model_, length, plan, shared_.options().max_cache_bytes);
    const index_t rows = plan.strategy.traits().max_rows;
    shared_.push({{prompt.begin(), prompt.end()}, std::move(plan), channel, bytes, rows, on_device});
  } catch (...) {
    channel->send_current_failure();
  }
}

template <class Device>
void worker_pool<Device>::shutdown() {
  shared_.close();
  const std::lock_guard lock(joining_);
  threads_.clear();
}

template <class Device>
backend_status worker_pool<Device>::status() const {
  return shared_.status();
}

GRADUS_COMPILED_CLASS(worker_pool)

}  // namespace gradus::detail
