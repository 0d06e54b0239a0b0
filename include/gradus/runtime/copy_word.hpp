#pragma once

#include <array>
#include <cstddef>

namespace gradus::detail {

/// The most that a GPU's thread moves with one load and one store.
struct alignas(16) copy_word {
  std::array<std::byte, 16> bytes;
};

}  // namespace gradus::detail
