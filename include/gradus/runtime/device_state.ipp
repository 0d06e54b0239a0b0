#pragma once

#include <utility>

#include <gradus/runtime/device_state.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION fault* fault_of(device_id device) {
  if (lent_fault_record.record != nullptr && lent_fault_record.device == device) return lent_fault_record.record;
  return device.kind == device_kind::gpu ? queue_of(device).faults() : &fault_in_host_memory(device);
}

GRADUS_DEFINITION void throw_pending_fault(device_id device) {
  if (fault& pending = fault_in_host_memory(device); pending.kind != fault::none) {
    throw_fault(std::exchange(pending, {}));
  }
}

}  // namespace gradus::detail
