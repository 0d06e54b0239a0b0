#pragma once

#include <cstdint>

namespace gradus {

/// A token's number in its vocabulary.
using token_id = std::int32_t;

}  // namespace gradus
