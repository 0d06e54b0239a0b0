#pragma once

#include <cstddef>
#include <cstring>

#include <gradus/runtime/device_state.hpp>
#include <gradus/runtime/graph.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void copy_on_queue(device_id device, void* target, const void* source, index_t bytes) {
  const copy_kernel copy{static_cast<std::byte*>(target), static_cast<const std::byte*>(source), bytes};
  if (bytes > 0) submit(device, &copy_kernel::run, &copy, sizeof copy);
}

GRADUS_DEFINITION void upload_to_queue(device_id device, void* target, const void* source, index_t bytes) {
  if (lockstep* together = lockstep::adding(device); together != nullptr && bytes > 0)
    return together->upload(target, source, bytes);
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
  if (recording != nullptr) copy_on_queue(device, target, first_stop, bytes);
}

GRADUS_DEFINITION void download(device_id device, void* target, const void* source, index_t bytes) {
  if (graph::recording(device) != nullptr || lockstep::adding(device) != nullptr) {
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

}  // namespace gradus::detail
