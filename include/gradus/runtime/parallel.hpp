#pragma once

#include <algorithm>
#include <exception>
#include <memory>
#include <utility>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include <gradus/runtime/helper_threads.hpp>
#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {
namespace detail {

inline thread_local int chosen_thread_count = 0;

}  // namespace detail

/// Sets the number of threads for the calls that this thread makes while the object lives. Other threads keep theirs.
/// With 0 the enclosing choice stays, and without one OpenMP's default applies. Results do not depend on the count.
class [[nodiscard]] thread_count {
 public:
  static constexpr int limit = 1024;

  explicit thread_count(index_t threads) {
    if (threads < 0 || threads > limit) {
      detail::fail(failure_code::invalid_argument, "threads: ", threads, " is not between 0 and ", limit);
    }
    if (threads > 0) detail::chosen_thread_count = static_cast<int>(threads);
  }
  thread_count(const thread_count&) = delete;
  thread_count& operator=(const thread_count&) = delete;
  ~thread_count() { detail::chosen_thread_count = outer_; }

 private:
  int outer_ = detail::chosen_thread_count;
};

namespace detail {

/// The helpers that this thread leads, unless they are busy with a loop.
inline thread_local helper_threads* idle_helpers = nullptr;

inline int allowed_threads() {
#if defined(_OPENMP)
  return chosen_thread_count > 0 ? chosen_thread_count : omp_get_max_threads();
#else
  return 1;
#endif
}

/// How many threads are worth using for `count` items that take about `cost` cycles each.
inline int threads_for(index_t count, index_t cost) {
  constexpr index_t cycles_worth_a_thread = 6000;
  const index_t worth = std::min({index_t{allowed_threads()}, count, count * cost / cycles_worth_a_thread});
  return static_cast<int>(std::max<index_t>(1, worth));
}

/// Runs `body` on this thread, with helpers for its loops. This is the only parallel region in the library.
[[gnu::noinline]] inline void with_helper_threads([[maybe_unused]] int threads, task_reference<> body) {
#if defined(_OPENMP)
  if (threads > 1 && idle_helpers == nullptr) {
    helper_threads helpers;
    std::exception_ptr thrown;
#pragma omp parallel num_threads(threads)
    if (omp_get_thread_num() > 0) {
      helpers.serve(omp_get_thread_num() - 1);
    } else {
      idle_helpers = &helpers;
      try {
        body();
      } catch (...) {
        thrown = std::current_exception();
      }
      idle_helpers = nullptr;
      helpers.dismiss();
    }
    if (thrown) std::rethrow_exception(thrown);
    return;
  }
#endif
  body();
}

/// Calls `task` for pieces that make up [0, count), on any threads. An exception from any of them is thrown here.
[[gnu::noinline]] inline void parallel_for(index_t count, index_t cost, range_task task) {
  const int threads = threads_for(count, cost);
  if (threads == 1) return count > 0 ? task(0, count) : void();
  with_helper_threads(threads, [&] {
    const auto set_idle = [](helper_threads* helpers) { idle_helpers = helpers; };
    const std::unique_ptr<helper_threads, decltype(set_idle)> busy(std::exchange(idle_helpers, nullptr));
    busy->run(count, threads, task);
  });
}

}  // namespace detail
}  // namespace gradus
