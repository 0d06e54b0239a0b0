#pragma once

#include <array>
#include <cstddef>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

/// A short text held by value, since a string literal has one address on the host and another on a GPU.
struct operation_name {
  std::array<char, 24> text{};

  operation_name() = default;
  GRADUS_PORTABLE constexpr operation_name(const char* name) noexcept {
    for (std::size_t i = 0; i + 1 < text.size() && name[i] != '\0'; ++i) text[i] = name[i];
  }
};

/// Kernels cannot throw. They record their first fault here, and the host throws when it next waits for the device.
/// All bits are zero while there is none.
struct fault {
  enum : int { none, bad_index, nan_score, no_token_left };

  int kind = none;
  operation_name operation;
  index_t value = 0;
  index_t bound = 0;

  GRADUS_PORTABLE void record(int what, const operation_name& where, index_t culprit, index_t limit = 0) noexcept {
#if defined(__CUDA_ARCH__)
    if (atomicCAS(&kind, none, what) != none) return;
#else
    if (!__sync_bool_compare_and_swap(&kind, none, what)) return;
#endif
    operation = where;
    value = culprit;
    bound = limit;
  }
};

[[noreturn, gnu::cold]] void throw_fault(const fault& met);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/fault.ipp>
#endif
