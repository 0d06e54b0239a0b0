#include <gradus/compiled/text.hpp>

GRADUS_TEXT_INSTANCES(template)
