#pragma once

// What a device remembers between kernels: its counters, and the first fault that a kernel met.

#include <cstdint>
#include <exception>
#include <utility>

#include <gradus/types/device.hpp>
#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/portable.hpp>

namespace gradus {

/// What this thread has asked of the `emulated` device. Each of these is slow on a GPU.
struct device_counters {
  std::int64_t allocations = 0;       ///< Requests that the pool could not serve from what it held.
  std::int64_t synchronisations = 0;  ///< Transfers to the host, which wait for all earlier work.
  std::int64_t uploads = 0;
  std::int64_t launches = 0;
};

namespace detail {

inline thread_local device_counters emulated_tally;

/// Kernels cannot throw. They record their first fault here, and the host throws when it next waits for the device.
struct fault {
  enum : int { none, bad_index, nan_score, no_token_left };

  int kind = none;
  const char* operation = "";
  index_t value = 0;
  index_t bound = 0;

  GRADUS_PORTABLE void record(int what, const char* where, index_t culprit, index_t limit = 0) noexcept {
#if defined(__CUDA_ARCH__)
    if (atomicCAS(&kind, none, what) != none) return;
#else
    if (!__sync_bool_compare_and_swap(&kind, none, what)) return;
#endif
    operation = where;
    value = culprit;
    bound = limit;
  }
};

[[noreturn]] inline void fail_without_device(device_id device) {
  fail(failure_code::device_unavailable, device, ": this program was built without a GPU back end");
}

inline fault* fault_of(device_id device) {
  if (device.kind == device_kind::gpu) fail_without_device(device);
  thread_local fault on_cpu;
  thread_local fault on_emulated;
  return device.kind == device_kind::cpu ? &on_cpu : &on_emulated;
}

[[gnu::noinline]] inline void throw_pending_fault(device_id device) {
  fault& pending = *fault_of(device);
  if (pending.kind == fault::none) return;
  const fault met = std::exchange(pending, {});
  if (met.kind == fault::bad_index) {
    fail(failure_code::out_of_range, met.operation, ": index ", met.value, " is outside a dimension of size ",
         met.bound);
  }
  fail(failure_code::invalid_scores, met.operation, ": the scores of row ", met.value,
       met.kind == fault::nan_score ? " hold a NaN or +infinity" : " are all masked, so no token can be chosen");
}

/// If the host throws while this lives, drops the device's fault, which would otherwise fail an unrelated later call.
class fault_scope {
 public:
  explicit fault_scope(device_id device) : pending_(fault_of(device)) {}
  fault_scope(const fault_scope&) = delete;
  fault_scope& operator=(const fault_scope&) = delete;
  ~fault_scope() {
    if (std::uncaught_exceptions() > exceptions_) *pending_ = {};
  }

 private:
  fault* pending_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace detail

inline device_counters emulated_counters() noexcept { return detail::emulated_tally; }

}  // namespace gradus
