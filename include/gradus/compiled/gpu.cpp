#include <gradus/compiled/device.hpp>

GRADUS_DEVICE_INSTANCES(template, gpu<0>)
