#pragma once

// What is given to `emulated` or a GPU, in a form that can be kept for later.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gradus/runtime/copy_word.hpp>
#include <gradus/runtime/gpu_queue.hpp>

namespace gradus::detail {

struct command {
  launcher run;
  std::vector<std::byte> kernel;

  command(launcher how, const void* what, std::size_t bytes)
      : run(how), kernel(static_cast<const std::byte*>(what), static_cast<const std::byte*>(what) + bytes) {}
};

/// A copy within a device. Only several that are launched as one need its items, of 16 bytes each.
struct copy_kernel {
  using word = copy_word;

  std::byte* target;
  const std::byte* source;
  index_t bytes;

  [[nodiscard]] index_t size() const { return divide_up(bytes, sizeof(word)); }

  GRADUS_PORTABLE void operator()(index_t item) const {
    constexpr index_t width = sizeof(word);
    const index_t first = item * width;
    const auto addresses = reinterpret_cast<std::uintptr_t>(target) | reinterpret_cast<std::uintptr_t>(source);
    if (addresses % width == 0 && first + width <= bytes) {
      reinterpret_cast<word*>(target)[item] = reinterpret_cast<const word*>(source)[item];
    } else {
      for (index_t i = first; i < first + width && i < bytes; ++i) target[i] = source[i];
    }
  }

  /// Its `launcher`, for either kind of device.
  static void run(device_id device, const void* kernels, index_t count) {
    if (device.kind == device_kind::gpu) return launcher_on<copy_kernel>(device)(device, kernels, count);
    for (const auto* each = static_cast<const copy_kernel*>(kernels); count-- > 0; ++each)
      std::copy_n(each->source, each->bytes, each->target);
  }
};

/// Runs a kernel or a copy on `emulated` or a GPU, unless a graph or a `lockstep` keeps it, and says whether it ran.
bool submit(device_id device, launcher run, const void* kernel, std::size_t bytes);

}  // namespace gradus::detail
