#pragma once

// What the parts of the mock know of each other.

#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include <cuda_runtime.h>

#include "mock.hpp"

namespace mock {

/// Every call holds this.
std::unique_lock<std::recursive_mutex> lock();

/// Notes a broken rule unless the condition holds, and gives that.
bool require(bool condition, std::string_view rule);

/// The status that a function is to give before it does anything: an injected one, or else 0.
int injected(std::string_view function);

/// The stream must be of the thread's current device.
bool is_usable(cudaStream_t stream);
bool is_capturing(cudaStream_t stream);
bool is_ruined();
void ruin(std::string_view rule);
void enqueue(cudaStream_t stream, const event& what, std::function<void()> work);
void count_handles(int change);
void log(const event& what);
const char* last_violation();

namespace memory {

/// Null if there is no room.
void* allocate(std::size_t bytes);
bool free(void* data);
std::size_t free_bytes();

bool is_device_address(const void* address);

/// Whether they all lie within one allocation.
bool holds(const void* first, std::size_t bytes);

/// The host may touch the device's memory while this lives.
struct opened {
  opened();
  opened(const opened&) = delete;
  opened& operator=(const opened&) = delete;
  ~opened();
};

}  // namespace memory

struct kernel_call {
  void (*entry)(const void* argument);
  const void* argument;
  std::size_t argument_bytes;
  dim3 grid;
  unsigned threads;
};

// Defined by either fibers.cpp or threads.cpp.
void run_kernel(const kernel_call& call);

}  // namespace mock
