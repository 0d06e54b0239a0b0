#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <gradus/generation/model/adaptor.hpp>
#include <gradus/serving/span_call.hpp>
#include <gradus/serving/worker_pool.hpp>

namespace gradus {
namespace detail {

/// What a GPU has free, less room for a step's temporaries: a tenth, and at least 1.5 GiB, but no more than half.
inline index_t room_for_cache(device_id gpu) {
  const index_t free = free_memory(gpu);
  return std::max<index_t>(1, free - std::min(free / 2, std::max(free / 10, index_t{3} << 29U)));
}

/// Some models have a cache of a fixed size, and a GPU's memory cannot be overdrawn.
template <class Model>
backend_options within_capacity(const Model& model, backend_options options) {
  if constexpr (requires { model.cache_capacity(); })
    options.max_cache_bytes = std::min<index_t>(options.max_cache_bytes, model.cache_capacity());
  if constexpr (is_gpu<device_of_model<Model>>)
    options.max_cache_bytes = std::min(options.max_cache_bytes, room_for_cache(device_of_model<Model>::id));
  return options;
}

/// A backend's own copy of its model, with the workers. It stays where it is, since each member refers to the one
/// before it.
template <class Model>
struct served_model {
  served_model(Model served, index_t workers, const backend_options& options)
      : model(std::move(served)), pool(erased, workers, within_capacity(model, checked_options(options, workers))) {}

  /// A child of `fork` has the workers' locks, but not their threads. So it must neither use the pool nor destroy it.
  [[nodiscard]] bool is_inherited() const noexcept { return ::getpid() != process; }

  struct deleter {
    void operator()(served_model* served) const {
      if (!served->is_inherited()) delete served;
    }
  };

  worker_pool<device_of_model<Model>>& own_pool() {
    if (is_inherited())
      fail(failure_code::unsupported, "a backend cannot be used after fork(); make a new one in the child");
    return pool;
  }

  const pid_t process = ::getpid();
  const Model model;
  const erased_as<Model> erased{model};
  worker_pool<device_of_model<Model>> pool;
};

}  // namespace detail

/// Workers that share one model, one queue and one cache limit. Each runs a batch that requests join and leave at any
/// step, and every request gets what `generate` would give it alone. Any number of threads may call it at once.
template <class Model>
class multi_worker_backend {
 public:
  using device_type = detail::device_of_model<Model>;  ///< Where the model runs.

  /// With more than one worker, the model is called from several threads at once.
  multi_worker_backend(Model model, index_t workers, const backend_options& options = {})
      : served_(new detail::served_model<Model>(std::move(model), workers, options)) {
    static_assert(sizeof(detail::unless<language_model<Model, device_type>, not_a_model<Model>>));
    static_assert(sizeof(detail::row_changes_mistake<input_of<Model, device_type>>));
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
      return tl::unexpected(detail::current_failure());
    }
  }

  /// Queues a request with any of the options and hooks of `generate`, and returns once it has a place in the queue.
  /// A refusal is the ticket's answer. `on_token` runs in the ticket's `wait`, and the other hooks on a worker.
  ticket submit(std::span<const token_id> prompt, const generation_options& options = {},
                generation_hooks<device_type> hooks = {}) const {
    auto& pool = served_->own_pool();
    const auto channel = std::make_shared<detail::answer_channel>(hooks.cancel);
    auto pending = detail::access::make<ticket>(channel, std::exchange(hooks.on_token, {}));
    pool.submit(prompt, options, std::move(hooks), channel);
    return pending;
  }

  /// Answers every request that is running or waiting, and all later ones, with the failure `cancelled`. It returns
  /// when the workers have ended. The destructor does the same, but no other thread may be in a call by then.
  void shutdown() const { served_->own_pool().shutdown(); }

  /// Its copy of the model.
  [[nodiscard]] const Model& model() const noexcept { return served_->model; }

  /// How busy it is now.
  /// \throws unsupported in a child of `fork`.
  [[nodiscard]] backend_status status() const { return served_->own_pool().status(); }

 private:
  std::unique_ptr<detail::served_model<Model>, typename detail::served_model<Model>::deleter> served_;
};

/// One worker, with all the threads: the most tokens a second where one batch can use every core.
template <class Model>
class single_worker_backend : public multi_worker_backend<Model> {
 public:
  /// Starts the worker.
  /// \throws invalid_argument if an option is out of its range.
  explicit single_worker_backend(Model model, const backend_options& options = {})
      : multi_worker_backend<Model>(std::move(model), 1, options) {}
};

}  // namespace gradus
