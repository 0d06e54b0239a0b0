#pragma once

#include <cstdint>

namespace gradus {

using token_id = std::int32_t;

}  // namespace gradus
