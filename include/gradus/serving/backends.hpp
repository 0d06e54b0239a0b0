#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <gradus/serving/span_call.hpp>
#include <gradus/serving/worker.hpp>

namespace gradus {
namespace detail {

inline backend_options checked_options(backend_options o, index_t workers) {
  constexpr index_t most_requests = index_t{1} << 20U;
  valid("workers", workers, workers > 0 && workers <= thread_count::limit, "between 1 and 1024");
  valid("max_batch", o.max_batch, o.max_batch > 0 && o.max_batch <= most_requests, "between 1 and 1048576");
  valid("max_queued", o.max_queued, o.max_queued > 0, "positive");
  valid("max_cache_bytes", o.max_cache_bytes, o.max_cache_bytes > 0, "positive");
  valid("max_prefixes", o.max_prefixes, o.max_prefixes >= 0, "0 or more");
  valid("prefill_tokens", o.prefill_tokens, o.prefill_tokens > 0, "positive");
  valid("threads", o.threads, o.threads >= 0 && o.threads <= thread_count::limit, "between 0 and 1024");
  return o;
}

/// Some models have a cache of a fixed size.
template <class Model>
backend_options within_capacity(const Model& model, backend_options options) {
  if constexpr (requires { model.cache_capacity(); })
    options.max_cache_bytes = std::min<index_t>(options.max_cache_bytes, model.cache_capacity());
  return options;
}

/// A model, a scheduler and the threads that work for them. It stays where it is, since the threads refer to it.
template <class Model>
class worker_pool {
 public:
  worker_pool(Model served, index_t workers, const backend_options& options)
      : model(std::move(served)), shared(within_capacity(model, checked_options(options, workers)), workers) {
    const index_t available = threads_for(thread_count::limit, index_t{1} << 30U);
    const auto threads =
        static_cast<int>(options.threads > 0 ? options.threads : std::max<index_t>(1, available / workers));
    try {
      for (index_t i = 0; i < workers; ++i)
        threads_.emplace_back([own = worker<Model>(model, shared), threads]() mutable { own.run(threads); });
    } catch (...) {
      shutdown();
      throw;
    }
  }
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;
  ~worker_pool() { shutdown(); }

  void shutdown() {
    shared.close();
    const std::lock_guard lock(joining_);
    threads_.clear();
  }

  const Model model;
  typename job<Model>::scheduler_type shared;

 private:
  std::mutex joining_;
  std::vector<std::jthread> threads_;
};

}  // namespace detail

/// Workers that share one model, one queue and one cache limit. Each runs a batch that requests join and leave at any
/// step, and every request gets what `generate` would give it alone. Any number of threads may call it at once.
template <class Model>
class multi_worker_backend {
 public:
  using device_type = detail::device_of_model<Model>;

  /// With more than one worker, the model is called from several threads at once.
  multi_worker_backend(Model model, index_t workers, const backend_options& options = {})
      : pool_(std::make_unique<detail::worker_pool<Model>>(std::move(model), workers, options)) {
    static_assert(sizeof(detail::unless<language_model<Model, device_type>, not_a_model<Model>>));
  }

  /// See `span_backend`.
  [[nodiscard]] result<std::size_t> generate(std::span<const token_id> input, std::span<token_id> output,
                                             const generation_params& generation = {},
                                             const sampling_params& sampling = {},
                                             const token_callback& callback = {}) const noexcept {
    try {
      const generation_options options = detail::options_from(generation, sampling, output.size());
      return detail::collect(submit(input, options, {.cancel = generation.cancel}), output, callback);
    } catch (...) {
      return detail::current_failure();
    }
  }

  /// Queues a request with any of the options and hooks of `generate`, and returns once it has a place in the queue.
  /// A refusal is the ticket's answer. `on_token` runs in the ticket's `wait`, and the other hooks on a worker.
  ticket submit(std::span<const token_id> prompt, const generation_options& options = {},
                generation_hooks<device_type> hooks = {}) const {
    const auto channel = std::make_shared<detail::answer_channel>(hooks.cancel);
    auto pending = detail::access::make<ticket>(channel, std::exchange(hooks.on_token, {}));
    try {
      hooks.cancel = channel->cancellation();
      generation_options resolved = detail::resolve_options(model(), options);
      // A device reports a fault only when it is waited for. These two keep that from reaching another request.
      resolved.ignore_eos.reset();
      resolved.trim_logits.reset();  // Logits for a whole prompt would lie outside every bound.
      detail::require_known_ids("prompt", prompt, detail::vocabulary_bound(model()));

      const index_t length = std::ssize(prompt);
      if (const auto limit = detail::position_limit(model()); limit && length > *limit)
        detail::fail_past_limit(length, *limit);
      const index_t bytes =
          detail::bytes_to_reserve(model(), length, resolved, pool_->shared.options().max_cache_bytes);
      pool_->shared.push({{prompt.begin(), prompt.end()}, std::move(resolved), std::move(hooks), channel, bytes});
    } catch (...) {
      channel->send({}, detail::current_failure());
    }
    return pending;
  }

  /// Answers every request that is running or waiting, and all later ones, with the failure `cancelled`. It returns
  /// when the workers have ended. The destructor does the same, but no other thread may be in a call by then.
  void shutdown() const { pool_->shutdown(); }

  [[nodiscard]] const Model& model() const noexcept { return pool_->model; }
  [[nodiscard]] backend_status status() const { return pool_->shared.status(); }

 private:
  std::unique_ptr<detail::worker_pool<Model>> pool_;
};

/// One worker, with all the threads: the most tokens a second where one batch can use every core.
template <class Model>
class single_worker_backend : public multi_worker_backend<Model> {
 public:
  explicit single_worker_backend(Model model, const backend_options& options = {})
      : multi_worker_backend<Model>(std::move(model), 1, options) {}
};

}  // namespace gradus
