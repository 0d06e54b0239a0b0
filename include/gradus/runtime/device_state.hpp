#pragma once

// What a device remembers between kernels: its counters, and the first fault that a kernel met.

#include <cstdint>
#include <exception>
#include <utility>

#include <gradus/runtime/fault.hpp>
#include <gradus/runtime/gpu_queue.hpp>
#include <gradus/types/device.hpp>

namespace gradus {

/// What this thread has asked of the `emulated` device. Each of these is slow on a GPU.
struct device_counters {
  std::int64_t allocations = 0;       ///< Requests that the pool could not serve from what it held.
  std::int64_t synchronizations = 0;  ///< Transfers to the host, which wait for all earlier work.
  std::int64_t uploads = 0;           ///< Transfers from the host.
  std::int64_t launches = 0;          ///< Of kernels and of graphs.
};

namespace detail {

inline thread_local device_counters emulated_tally;

inline fault& fault_in_host_memory(device_id device) {
  thread_local fault on_cpu;
  thread_local fault on_emulated;
  return device.kind == device_kind::cpu ? on_cpu : on_emulated;
}

/// Stands in for this thread's own record, while it works for one of several callers.
struct lent_fault {
  device_id device{};
  fault* record = nullptr;
};

inline thread_local constinit lent_fault lent_fault_record;

/// Where this thread's kernels record a fault, in the device's own memory.
fault* fault_of(device_id device);

/// For `cpu` and `emulated`.
void throw_pending_fault(device_id device);

/// If the host throws while this lives, drops the device's fault, which would otherwise fail an unrelated later call.
class fault_scope {
 public:
  explicit fault_scope(device_id device)
      : device_(device), gpu_(device.kind == device_kind::gpu ? &queue_of(device) : nullptr) {}
  fault_scope(const fault_scope&) = delete;
  fault_scope& operator=(const fault_scope&) = delete;
  ~fault_scope() {
    if (std::uncaught_exceptions() <= exceptions_) return;
    if (gpu_ != nullptr) {
      gpu_->drop_fault();
    } else {
      fault_in_host_memory(device_) = {};
    }
  }

 private:
  device_id device_;
  gpu_queue* gpu_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace detail

/// What this thread has asked of the device `emulated` so far.
inline device_counters emulated_counters() noexcept { return detail::emulated_tally; }

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/device_state.ipp>
#endif
