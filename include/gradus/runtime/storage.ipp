#pragma once

#include <gradus/runtime/memory_pool.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void retain_memory(device_id device, index_t bytes) {
  memory_pool::of(device).retain(static_cast<std::size_t>(bytes));
}

}  // namespace gradus::detail
