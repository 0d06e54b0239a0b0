// Runs a kernel on real threads, for ThreadSanitizer. Two blocks run at a time, and nothing orders one against the
// other. So it finds races within a block, and between neighbouring ones, in shared and in global memory.

#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>

#include "device.hpp"

namespace mock {
namespace {

constexpr unsigned most_threads = 512;
constexpr unsigned at_once = 2;

/// POSIX's, since GCC 12's `std::binary_semaphore` can miss a wake-up.
struct semaphore {
  sem_t handle;

  semaphore() { sem_init(&handle, 0, 0); }
  void release() { sem_post(&handle); }
  void acquire() {
    while (sem_wait(&handle) != 0) continue;
  }
};

/// The threads of one block at a time.
struct block_threads {
  struct member {
    semaphore start, done;
  };

  std::array<member, most_threads> members;

  /// Taken in turn. At a single one, the sanitizer would order a slow thread after what a fast one does next.
  std::array<pthread_barrier_t, 2> barriers;
  alignas(64) std::array<std::byte, shared_memory_bytes> shared;
};

std::array<block_threads, at_once> all;
const kernel_call* running = nullptr;
thread_local block_threads* mine = nullptr;
thread_local unsigned waits = 0;

void serve(unsigned index, unsigned thread) {
  mine = &all[index];
  for (threadIdx.x = thread;; mine->members[thread].done.release()) {
    mine->members[thread].start.acquire();
    gridDim = running->grid;
    blockDim = running->threads;
    waits = 0;
    for (unsigned block = index; block < gridDim.x * gridDim.y; block += at_once) {
      if (block != index) wait_for_block();
      blockIdx = dim3(block % gridDim.x, block / gridDim.x);
      running->entry(running->argument);
    }
  }
}

}  // namespace

void run_kernel(const kernel_call& call) {
  [[maybe_unused]] static const bool started = [] {
    for (unsigned i = 0; i < at_once * most_threads; ++i)
      std::thread(serve, i / most_threads, i % most_threads).detach();
    return true;
  }();
  running = &call;
  const std::span busy = std::span(all).first(std::min(at_once, call.grid.x * call.grid.y));
  for (block_threads& block : busy) {
    for (pthread_barrier_t& barrier : block.barriers) pthread_barrier_init(&barrier, nullptr, call.threads);
    for (unsigned i = 0; i < call.threads; ++i) block.members[i].start.release();
  }
  for (block_threads& block : busy) {
    for (unsigned i = 0; i < call.threads; ++i) block.members[i].done.acquire();
    for (pthread_barrier_t& barrier : block.barriers) pthread_barrier_destroy(&barrier);
  }
}

void wait_for_block() { pthread_barrier_wait(&mine->barriers[waits++ % 2]); }
void* shared_memory(const std::size_t& offset, std::size_t /*bytes*/) { return &mine->shared[offset]; }

bool checks_accesses() { return false; }

}  // namespace mock
