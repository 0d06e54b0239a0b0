#pragma once

// A kernel is a plain struct of pointers and extents. It has `size()` independent items, and `operator()(item)` does
// one of them in code that any device can run. An overload of `run_on_cpu`, in kernels/cpu, may do them all faster.
// A GPU runs the kernels that kernels/gpu/kernel_list.hpp lists.

#include <concepts>
#include <type_traits>

#include <gradus/runtime/device_state.hpp>
#include <gradus/runtime/graph.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/thrust_system.hpp>

namespace gradus::detail {

template <class Kernel>
concept kernel = std::is_trivially_copyable_v<Kernel> && requires(const Kernel& work, index_t item) {
  { work.size() } -> std::same_as<index_t>;
  work(item);
};

template <kernel Kernel>
void run_portable(const Kernel& work, index_t begin, index_t end) {
  for (index_t item = begin; item < end; ++item) work(item);
}

/// The loop of `emulated`, over the items from 0 up to `count`.
void for_each_item(index_t count, task_reference<index_t> work);

/// A kernel that states its `cost()`, in cycles for each item, is shared among threads.
template <class Kernel>
void run_on_cpu(const Kernel& work) {
  if constexpr (requires { work.cost(); }) {
    parallel_for(work.size(), work.cost(), [&](index_t begin, index_t end) { run_portable(work, begin, end); });
  } else {
    run_portable(work, 0, work.size());
  }
}

/// What `emulated` and a GPU are given in place of a kernel. An overload may fold many kernels into one.
template <class Kernel>
const Kernel& queued_form(const Kernel& work) {
  return work;  // NOLINT(bugprone-return-const-ref-from-parameter)
}

template <kernel Kernel>
void run_emulated(device_id /*device*/, const void* kernels, index_t count) {
  for (const auto* work = static_cast<const Kernel*>(kernels); count-- > 0; ++work) for_each_item(work->size(), *work);
}

template <class Device, kernel Kernel>
void enqueue(device_id device, const Kernel& work) {
  if constexpr (may_be_on<Device, emulated>) {
    if (device == emulated::id) {
      if (submit(device, &run_emulated<Kernel>, &work, sizeof work)) ++emulated_tally.launches;
      return;
    }
  }
  if constexpr (!std::same_as<Device, emulated>) {
    if (work.size() > 0) submit(device, launcher_on<Kernel>(device), &work, sizeof work);
  }
}

/// `Device` may be `any_device`. When it is known, only its own code is instantiated.
template <class Device, kernel Kernel>
void launch(device_id device, const Kernel& work) {
  if constexpr (may_be_on<Device, cpu>) {
    if (device == cpu::id) {
      run_on_cpu(work);
      throw_pending_fault(device);
      return;
    }
  }
  if constexpr (!std::same_as<Device, cpu>) enqueue<Device>(device, queued_form(work));
}

template <known_device Device, kernel Kernel>
void launch(const Kernel& work) {
  launch<Device>(Device::id, work);
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/launch.ipp>
#endif
