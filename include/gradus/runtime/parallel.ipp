#pragma once

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <utility>

#if defined(_OPENMP)
#include <omp.h>
#include <pthread.h>
#endif

#include <gradus/runtime/helper_threads.hpp>
#include <gradus/runtime/machine.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// The helpers that this thread leads, unless they are busy with a loop.
inline thread_local helper_threads* idle_helpers = nullptr;

#if defined(_OPENMP)
/// A forked child has none of its parent's threads, but GCC's OpenMP would wait for them. So the forking thread ends
/// its team first, and each process starts a new one at its next region.
inline const int teams_end_before_fork =
    ::pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

/// OpenMP counts the cores that the process may run on, and knows no quota. Threads past the quota would spin it away,
/// and then all be stopped together. A number that the user gave to OpenMP stands.
inline int default_threads() {
  static const int cores = omp_get_num_procs();
  static const index_t quota =
      std::getenv("OMP_NUM_THREADS") != nullptr ? cores : read_container_limits().cores.value_or(cores);
  const int threads = omp_get_max_threads();
  return threads == cores ? static_cast<int>(std::min<index_t>(cores, quota)) : threads;
}
#endif

GRADUS_DEFINITION int allowed_threads() {
#if defined(_OPENMP)
  return chosen_thread_count > 0 ? chosen_thread_count : default_threads();
#else
  return 1;
#endif
}

GRADUS_DEFINITION int threads_for(index_t count, index_t cost) {
  constexpr index_t cycles_worth_a_thread = 6000;
  const index_t worth = std::min({index_t{allowed_threads()}, count, count * cost / cycles_worth_a_thread});
  return static_cast<int>(std::max<index_t>(1, worth));
}

GRADUS_DEFINITION void with_helper_threads([[maybe_unused]] int threads, task_reference<> body) {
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

GRADUS_DEFINITION void parallel_for(index_t count, index_t cost, range_task task) {
  const int threads = threads_for(count, cost);
  if (threads == 1) return count > 0 ? task(0, count) : void();
  with_helper_threads(threads, [&] {
    helper_threads* const helpers = std::exchange(idle_helpers, nullptr);
    const std::exception_ptr thrown = helpers->run(count, threads, task);
    idle_helpers = helpers;
    if (thrown) std::rethrow_exception(thrown);
  });
}

GRADUS_DEFINITION void expect_read(const std::byte* start) {
  if (idle_helpers != nullptr) idle_helpers->expect_read(start);
}

}  // namespace gradus::detail
