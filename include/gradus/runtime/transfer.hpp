#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include <gradus/runtime/device_state.hpp>
#include <gradus/runtime/graph.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

struct copy_request {
  void* target;
  const void* source;
  std::size_t bytes;

  static void run(device_id device, const void* erased) {
    const auto [target, source, bytes] = *static_cast<const copy_request*>(erased);
    if (device.kind == device_kind::gpu) return queue_of(device).copy(target, source, bytes);
    std::memcpy(target, source, bytes);
  }
};

inline void copy_within(device_id device, void* target, const void* source, index_t bytes) {
  const copy_request request{target, source, static_cast<std::size_t>(bytes)};
  if (bytes > 0) submit(device, &copy_request::run, &request, sizeof request);
}

/// In a graph, the values go up once, and each replay copies them to the target.
[[gnu::noinline]] inline void upload(device_id device, void* target, const void* source, index_t bytes) {
  if (device == emulated::id) ++emulated_tally.uploads;
  if (bytes <= 0) return;
  const auto size = static_cast<std::size_t>(bytes);
  graph* recording = graph::recording(device);
  void* first_stop = recording != nullptr ? recording->constant(size) : target;
  if (device.kind == device_kind::gpu) {
    queue_of(device).upload(first_stop, source, size);
  } else {
    std::memcpy(first_stop, source, size);
  }
  if (recording != nullptr) copy_within(device, target, first_stop, bytes);
}

/// Waits for the device, so this is where its faults are thrown.
[[gnu::noinline]] inline void download(device_id device, void* target, const void* source, index_t bytes) {
  if (graph::recording(device) != nullptr) {
    fail(failure_code::unsupported, device, ": a step that is being recorded cannot send anything to the host");
  }
  const auto size = static_cast<std::size_t>(bytes);
  if (device.kind == device_kind::gpu) {
    if (const fault met = queue_of(device).download(target, source, size); met.kind != fault::none) throw_fault(met);
    return;
  }
  if (device == emulated::id) ++emulated_tally.synchronizations;
  throw_pending_fault(device);
  if (bytes > 0) std::memcpy(target, source, size);
}

/// A copy of host values in a device's memory.
template <class T>
storage uploaded(device_id device, std::span<const T> values) {
  storage copy(device, static_cast<index_t>(values.size_bytes()));
  upload(device, copy.data(), std::as_bytes(values).data(), static_cast<index_t>(values.size_bytes()));
  return copy;
}

}  // namespace gradus::detail
