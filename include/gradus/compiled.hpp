#pragma once

// Optional. A file that includes this one leaves the networks, the steps of `generate` and the readers of tokenizers,
// templates, schemas and the hub to one copy that the whole program shares. Link gradus::compiled, which builds that
// copy from gradus/compiled/*.cpp. Files with and without this header may be mixed.

#include <gradus/compiled/device.hpp>
#include <gradus/compiled/text.hpp>

GRADUS_DEVICE_INSTANCES(extern template, cpu)
GRADUS_DEVICE_INSTANCES(extern template, emulated)
GRADUS_TEXT_INSTANCES(extern template)
