#pragma once

#include <cstddef>

#include <gradus/runtime/task_reference.hpp>
#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {
namespace detail {

inline thread_local int chosen_thread_count = 0;

}  // namespace detail

/// Sets the number of threads for the calls that this thread makes while the object lives. Other threads keep theirs.
/// With 0 the enclosing choice stays, and without one OpenMP's default applies, within a container's quota of
/// processor time. Results do not depend on the count.
class [[nodiscard]] thread_count {
 public:
  static constexpr int limit = 1024;  ///< The most threads that can be asked for.

  /// \throws invalid_argument if `threads` is not between 0 and `limit`.
  explicit thread_count(index_t threads) {
    if (threads < 0 || threads > limit) {
      detail::fail(failure_code::invalid_argument, "threads: ", threads, " is not between 0 and ", limit);
    }
    if (threads > 0) detail::chosen_thread_count = static_cast<int>(threads);
  }
  thread_count(const thread_count&) = delete;
  thread_count& operator=(const thread_count&) = delete;

  /// Brings the enclosing choice back.
  ~thread_count() { detail::chosen_thread_count = outer_; }

 private:
  int outer_ = detail::chosen_thread_count;
};

namespace detail {

int allowed_threads();

/// How many threads are worth using for `count` items that take about `cost` cycles each.
int threads_for(index_t count, index_t cost);

/// Runs `body` on this thread, with helpers for its loops. This is the only parallel region in the library.
void with_helper_threads(int threads, task_reference<> body);

/// Calls `task` for pieces that make up [0, count), on any threads. An exception from any of them is thrown here.
void parallel_for(index_t count, index_t cost, range_task task);

/// A hint for `helper_threads::expect_read`, if this thread has helpers. Any address will do.
void expect_read(const std::byte* start);

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/parallel.ipp>
#endif
