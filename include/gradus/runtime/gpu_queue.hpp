#pragma once

// All that the library knows of a GPU. <gradus/cuda.hpp> fills it in as the program starts, so this code is the same
// under every compiler, and a program that does not include that header needs nothing of CUDA.

#include <atomic>
#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include <gradus/runtime/fault.hpp>
#include <gradus/types/device.hpp>

namespace gradus::detail {

/// One GPU. It does its work in the order in which it was given, whichever thread gave it.
class gpu_queue {
 public:
  gpu_queue() = default;
  gpu_queue(const gpu_queue&) = delete;
  gpu_queue& operator=(const gpu_queue&) = delete;
  virtual ~gpu_queue() = default;

  /// Throws `limit_exceeded` if the memory is not to be had.
  [[nodiscard]] virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void deallocate(std::byte* data, std::size_t bytes) noexcept = 0;
  [[nodiscard]] virtual std::size_t free_bytes() = 0;

  /// The source is free again on return.
  virtual void upload(void* target, const void* source, std::size_t bytes) = 0;

  /// Waits for all earlier work, and takes the fault that this thread's kernels have recorded.
  [[nodiscard]] virtual fault download(void* target, const void* source, std::size_t bytes) = 0;

  /// This thread's record, in the GPU's memory.
  [[nodiscard]] virtual fault* faults() = 0;
  virtual void drop_fault() noexcept = 0;

  /// Runs none of the kernels and copies that `submit` asks for, and gives a function that runs them all.
  [[nodiscard]] virtual std::function<void()> capture(const std::function<void()>& submit) = 0;

  /// Frees memory that is only being kept. Whatever fails for want of memory calls it, and is then tried once more.
  std::atomic<void (*)(device_id)> reclaim = nullptr;
};

using gpu_opener = gpu_queue& (*)(int index);
inline constinit gpu_opener open_gpu = nullptr;

inline gpu_queue& queue_of(device_id device) {
  if (open_gpu == nullptr) {
    fail(failure_code::device_unavailable, device,
         ": this program was built without a GPU back end; include <gradus/cuda.hpp> in one .cu file, and use no GPU "
         "before main");
  }
  return open_gpu(device.index);
}

/// Hands an array of kernels, whose type it knows, to a device. They are independent of each other.
using launcher = void (*)(device_id device, const void* kernels, index_t count);

template <class Kernel>
inline constinit launcher gpu_launcher = nullptr;

struct wanted_kernel {
  std::string_view name;
  const launcher* supplied;
};

/// Every kernel that some code in the program can launch on a GPU. With this, a machine that has none can still tell
/// whether the back end is complete.
inline std::vector<wanted_kernel>& wanted_gpu_kernels() {
  static std::vector<wanted_kernel> wanted;
  return wanted;
}

template <class Kernel>
std::string_view name_with() {
  return __PRETTY_FUNCTION__;
}

template <class Kernel>
inline const bool is_wanted = (wanted_gpu_kernels().push_back({name_with<Kernel>(), &gpu_launcher<Kernel>}), true);

template <class Kernel>
launcher launcher_on(device_id gpu) {
  static_cast<void>(is_wanted<Kernel>);
  if (gpu_launcher<Kernel> != nullptr) return gpu_launcher<Kernel>;
  queue_of(gpu);
  fail(failure_code::unsupported, gpu, ": the back end lacks a kernel: ", name_with<Kernel>());
}

/// For work that a GPU does in several kernels, which the back end chooses. It launches them as any other code would.
template <class Task>
void plan_on_gpu(device_id gpu, const Task& task) {
  launcher_on<Task>(gpu)(gpu, &task, 1);
}

}  // namespace gradus::detail
