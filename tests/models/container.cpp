// The defaults of a process in a small container. The linker sends `fopen` here, so that Linux's files are ours.

#include <omp.h>

#include <cstdio>
#include <cstdlib>

#include <gradus/runtime/parallel.hpp>
#include <gradus/serving/options.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace {

const support::scratch_folder& container_root() {
  static const support::scratch_folder folder;
  return folder;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" std::FILE* __real_fopen(const char* path, const char* mode);
extern "C" std::FILE* __wrap_fopen(const char* path, const char* mode) {
  return __real_fopen((container_root().path().string() + path).c_str(), mode);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

TEST_CASE("the default threads and cache follow a container's limits, and a choice overrides them") {
  using namespace gradus;
  container_root().write("proc/self/cgroup", "0::/\n");
  container_root().write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  container_root().write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  container_root().write("sys/fs/cgroup/memory.max", "100000000\n");
  ::unsetenv("OMP_NUM_THREADS");
  omp_set_num_threads(omp_get_num_procs());

  CHECK(usable_memory() == 100'000'000);
  const backend_options options{.max_batch = 4};
  CHECK(options.max_cache_bytes == 50'000'000);
  CHECK(backend_options{}.max_cache_bytes == 50'000'000);

  CHECK(detail::allowed_threads() == 1);
  omp_set_num_threads(omp_get_num_procs() + 1);
  CHECK(detail::allowed_threads() == omp_get_num_procs() + 1);
  const thread_count chosen(5);
  CHECK(detail::allowed_threads() == 5);
}
