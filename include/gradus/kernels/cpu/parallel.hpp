#pragma once

#include <algorithm>
#include <exception>
#include <utility>

#if defined(_OPENMP)
#include <omp.h>
#endif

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

  explicit thread_count(int threads) {
    if (threads < 0 || threads > limit) {
      detail::fail(failure_code::invalid_argument, "threads: ", threads, " is not between 0 and ", limit);
    }
    if (threads > 0) detail::chosen_thread_count = threads;
  }
  thread_count(const thread_count&) = delete;
  thread_count& operator=(const thread_count&) = delete;
  ~thread_count() { detail::chosen_thread_count = outer_; }

 private:
  int outer_ = detail::chosen_thread_count;
};

namespace detail {

/// A reference to a callable over a range of items, so that there is one parallel region in the whole library.
class range_task {
 public:
  template <class Body>
  range_task(const Body& body)
      : body_(&body),
        call_([](const void* self, index_t begin, index_t end) { (*static_cast<const Body*>(self))(begin, end); }) {}

  void operator()(index_t begin, index_t end) const { call_(body_, begin, end); }

 private:
  const void* body_;
  void (*call_)(const void*, index_t, index_t);
};

/// How many threads are worth waking for `count` items that take about `cost` cycles each.
inline int threads_for([[maybe_unused]] index_t count, [[maybe_unused]] index_t cost) {
#if defined(_OPENMP)
  constexpr index_t cycles_worth_a_thread = 6000;
  const index_t allowed = chosen_thread_count > 0 ? chosen_thread_count : omp_get_max_threads();
  return static_cast<int>(std::max<index_t>(1, std::min({allowed, count, count * cost / cycles_worth_a_thread})));
#else
  return 1;
#endif
}

/// Gives each thread one contiguous share of [0, count). An exception from any of them is thrown here.
[[gnu::noinline]] inline void parallel_for(index_t count, index_t cost, range_task task) {
  [[maybe_unused]] const int threads = threads_for(count, cost);
#if defined(_OPENMP)
  if (threads > 1) {
    std::exception_ptr thrown;
#pragma omp parallel num_threads(threads)
    {
      const index_t share = omp_get_thread_num();
      const index_t shares = omp_get_num_threads();
      try {
        task(count * share / shares, count * (share + 1) / shares);
      } catch (...) {
#pragma omp critical(gradus_parallel_for)
        thrown = std::current_exception();
      }
    }
    if (thrown) std::rethrow_exception(thrown);
    return;
  }
#endif
  if (count > 0) task(0, count);
}

}  // namespace detail
}  // namespace gradus
