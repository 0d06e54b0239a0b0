#pragma once

// <gradus/compiled.hpp>, and the same for the first GPU. The project's own tests and its command line use it.

#include <gradus/compiled.hpp>

GRADUS_DEVICE_INSTANCES(extern template, gpu<0>)
