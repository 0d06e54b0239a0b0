#pragma once

// Every source of the library starts with this.

#if !defined(GRADUS_COMPILED)
#define GRADUS_COMPILED
#endif

// The device for which engine.cpp, families.cpp and models.cpp are built.
#if !defined(GRADUS_COMPILED_DEVICE)
#define GRADUS_COMPILED_DEVICE cpu
#endif

#include <gradus/types/device.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

using compiled_device = GRADUS_COMPILED_DEVICE;

}  // namespace gradus::detail
