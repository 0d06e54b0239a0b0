#pragma once

// <gradus/compiled.hpp>, and the same for the emulated device. The project's own tests and examples use it.

#include <gradus/compiled.hpp>

GRADUS_DEVICE_INSTANCES(extern template, emulated)
