#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

void copy_on_queue(device_id device, void* target, const void* source, index_t bytes);

/// In a graph, the values go up once, and each replay copies them to the target.
void upload_to_queue(device_id device, void* target, const void* source, index_t bytes);

// These two are inline so that a program for `cpu` alone compiles no queue or graph.

[[gnu::always_inline]] inline void copy_within(device_id device, void* target, const void* source, index_t bytes) {
  if (device != cpu::id) return copy_on_queue(device, target, source, bytes);
  if (bytes > 0) std::memcpy(target, source, static_cast<std::size_t>(bytes));
}

[[gnu::always_inline]] inline void upload(device_id device, void* target, const void* source, index_t bytes) {
  if (device == cpu::id) return copy_within(device, target, source, bytes);
  upload_to_queue(device, target, source, bytes);
}

/// Waits for the device, so this is where its faults are thrown.
void download(device_id device, void* target, const void* source, index_t bytes);

/// A copy of host values in a device's memory.
template <class T>
storage uploaded(device_id device, std::span<const T> values) {
  storage copy(device, static_cast<index_t>(values.size_bytes()));
  upload(device, copy.data(), std::as_bytes(values).data(), static_cast<index_t>(values.size_bytes()));
  return copy;
}

/// The same for weights.
inline storage uploaded_to_last(device_id device, std::span<const std::byte> bytes) {
  storage copy = storage::exact(device, std::ssize(bytes));
  upload(device, copy.data(), bytes.data(), std::ssize(bytes));
  return copy;
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/transfer.ipp>
#endif
