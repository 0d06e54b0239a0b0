// Runs a kernel's blocks one after another in a shuffled order, with a fiber for each thread. A thread runs on until
// its next barrier, so whatever a kernel forgets to wait for is not there yet in some orders.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include <boost/context/fiber.hpp>

#include "device.hpp"

// The bounds of the program's constants, from the linker.
extern "C" const char __executable_start, __data_start;  // NOLINT(bugprone-reserved-identifier)

namespace mock {
namespace {

namespace context = boost::context;

constexpr unsigned most_threads = 512;

/// Not a power of two, which would put the tops of all stacks in one set of the processor's cache.
constexpr std::size_t stack_bytes = (std::size_t{128} << 10U) + 320;

/// All that a kernel's threads may touch beside the device's memory and their argument.
struct own_memory {
  alignas(64) std::array<std::byte, shared_memory_bytes> shared;
  std::array<std::array<std::byte, stack_bytes>, most_threads> stacks;
};

own_memory own;
const kernel_call* running = nullptr;
constinit thread_local bool is_in_kernel = false;

struct lent_stack {
  std::byte* first;

  [[nodiscard]] context::stack_context allocate() const {
    context::stack_context stack;
    stack.size = stack_bytes;
    stack.sp = first + stack_bytes;
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) const noexcept {}
};

class block_runner {
 public:
  block_runner() {
    for (unsigned i = 0; i < most_threads; ++i) {
      fibers_[i] =
          context::fiber(std::allocator_arg, lent_stack{own.stacks[i].data()}, [this](context::fiber&& caller) {
            for (scheduler_ = std::move(caller); running != nullptr; pause()) {
              is_in_kernel = true;
              running->entry(running->argument);
              is_in_kernel = false;
              ++finished_;
            }
            return std::move(scheduler_);
          });
    }
  }

  void run(unsigned threads) {
    poisoned_.clear();
    for (finished_ = 0; finished_ < threads;) {
      const bool some_left = finished_ > 0;
      if (some_left) ruin("all threads of a block come to each barrier");
      // For a power of two, any odd step goes through them all.
      const unsigned step = (threads & (threads - 1)) == 0 ? random() | 1U : 1;
      const unsigned first = random() % threads;
      for (unsigned i = 0; i < threads; ++i) {
        const unsigned thread = threadIdx.x = (first + i * step) % threads;
        if (some_left && !is_waiting_[thread]) continue;
        is_waiting_[thread] = false;
        fibers_[thread] = std::move(fibers_[thread]).resume();
      }
    }
  }

  void wait() {
    is_in_kernel = false;
    is_waiting_[threadIdx.x] = true;
    pause();
    is_in_kernel = true;
  }

  void* shared(std::size_t offset, std::size_t bytes) {
    is_in_kernel = false;
    if (std::find(poisoned_.begin(), poisoned_.end(), offset) == poisoned_.end()) {
      poisoned_.push_back(offset);
      std::memset(&own.shared[offset], 0xFF, bytes);
    }
    is_in_kernel = true;
    return &own.shared[offset];
  }

  std::minstd_rand random;

 private:
  void pause() { scheduler_ = std::move(scheduler_).resume(); }

  std::array<context::fiber, most_threads> fibers_;
  std::array<bool, most_threads> is_waiting_{};
  context::fiber scheduler_;
  unsigned finished_ = 0;
  std::vector<std::size_t> poisoned_;
};

block_runner& runner = *new block_runner;

bool lies_in(const void* address, const void* first, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first) < bytes;
}

bool is_built_in_variable(const void* address) {
  for (const dim3* each : {&threadIdx, &blockIdx, &blockDim, &gridDim}) {
    if (lies_in(address, each, sizeof(dim3))) return true;
  }
  return false;
}

[[gnu::always_inline, maybe_unused]] inline void check_access(const void* address, std::size_t bytes) {
  if (!is_in_kernel || lies_in(address, &own, sizeof own) ||
      lies_in(address, running->argument, running->argument_bytes))
    return;
  is_in_kernel = false;  // The linker may have taken an instrumented copy of what this calls.
  is_in_kernel = is_built_in_variable(address) || memory::holds(address, bytes) ||
                 lies_in(address, &__executable_start, &__data_start - &__executable_start);
  if (is_in_kernel) return;
  ruin(memory::is_device_address(address) ? "a kernel stays within its allocations"
                                          : "a kernel touches no memory of the host");
}

}  // namespace

void run_kernel(const kernel_call& call) {
  if (!require(call.threads <= most_threads, "the mock has enough fibers")) return;
  running = &call;
  gridDim = call.grid;
  blockDim = call.threads;
  std::vector<unsigned> blocks(std::size_t{call.grid.x} * call.grid.y);
  std::iota(blocks.begin(), blocks.end(), 0U);
  std::shuffle(blocks.begin(), blocks.end(), runner.random);
  for (const unsigned block : blocks) {
    blockIdx = dim3(block % call.grid.x, block / call.grid.x);
    runner.run(call.threads);
  }
}

void wait_for_block() { runner.wait(); }
void* shared_memory(const std::size_t& offset, std::size_t bytes) { return runner.shared(offset, bytes); }

bool checks_accesses() { return GRADUS_MOCK_CHECKS_ACCESSES != 0; }

}  // namespace mock

// GCC's -fsanitize=kernel-address calls these before each load and store, and leaves it to the program to define them.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#if GRADUS_MOCK_CHECKS_ACCESSES
#define GRADUS_ACCESS_HOOKS(size, parameters, bytes)                                             \
  extern "C" void __asan_load##size##_noabort parameters { mock::check_access(address, bytes); } \
  extern "C" void __asan_store##size##_noabort parameters { mock::check_access(address, bytes); }
GRADUS_ACCESS_HOOKS(1, (const void* address), 1)
GRADUS_ACCESS_HOOKS(2, (const void* address), 2)
GRADUS_ACCESS_HOOKS(4, (const void* address), 4)
GRADUS_ACCESS_HOOKS(8, (const void* address), 8)
GRADUS_ACCESS_HOOKS(16, (const void* address), 16)
GRADUS_ACCESS_HOOKS(N, (const void* address, std::size_t bytes), bytes)
extern "C" void __asan_handle_no_return() {}
extern "C" void __asan_before_dynamic_init(const char* /*file*/) {}
extern "C" void __asan_after_dynamic_init() {}
#endif
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
