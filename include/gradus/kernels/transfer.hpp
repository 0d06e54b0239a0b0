#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include <gradus/kernels/device_state.hpp>
#include <gradus/kernels/storage.hpp>

namespace gradus::detail {

inline void upload(device_id device, void* target, const void* source, index_t bytes) {
  if (device.kind == device_kind::gpu) fail_without_device(device);
  if (device == emulated::id) ++emulated_tally.uploads;
  if (bytes > 0) std::memcpy(target, source, static_cast<std::size_t>(bytes));
}

/// Waits for the device, so this is where its faults are thrown.
inline void download(device_id device, void* target, const void* source, index_t bytes) {
  if (device == emulated::id) ++emulated_tally.synchronisations;
  throw_pending_fault(device);
  if (bytes > 0) std::memcpy(target, source, static_cast<std::size_t>(bytes));
}

inline void copy_within(device_id device, void* target, const void* source, index_t bytes) {
  if (device.kind == device_kind::gpu) fail_without_device(device);
  std::memcpy(target, source, static_cast<std::size_t>(bytes));
}

/// A copy of host values in a device's memory.
template <class T>
storage uploaded(device_id device, std::span<const T> values) {
  storage copy(device, static_cast<index_t>(values.size_bytes()));
  upload(device, copy.data(), values.data(), static_cast<index_t>(values.size_bytes()));
  return copy;
}

}  // namespace gradus::detail
