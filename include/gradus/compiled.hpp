#pragma once

// Optional. A file that includes this one leaves the networks and the steps of `generate` on `cpu`, and the readers of
// tokenizers, templates, schemas and the hub, to one copy that the whole program shares. Link gradus::compiled, which
// builds that copy. Files with and without this header may be mixed.

#include <gradus/compiled/device.hpp>
#include <gradus/compiled/text.hpp>

GRADUS_DEVICE_INSTANCES(extern template, cpu)
GRADUS_TEXT_INSTANCES(extern template)
