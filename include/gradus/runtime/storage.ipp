#pragma once

#include <gradus/runtime/memory_pool.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION storage storage::exact(device_id device, index_t bytes) {
  if (device.kind != device_kind::gpu) return {device, bytes};
  storage result;
  result.block_ = memory_pool::of(device).take_exact(static_cast<std::size_t>(bytes));
  return result;
}

GRADUS_DEFINITION index_t free_memory(device_id gpu) {
  memory_pool::of(gpu).free_idle();
  return static_cast<index_t>(queue_of(gpu).free_bytes());
}

GRADUS_DEFINITION void retain_memory(device_id device, index_t bytes) {
  memory_pool::of(device).retain(static_cast<std::size_t>(bytes));
}

}  // namespace gradus::detail
