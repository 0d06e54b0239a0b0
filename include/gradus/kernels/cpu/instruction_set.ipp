#pragma once

#include <cstddef>

#include <gradus/kernels/cpu/instruction_set.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION std::string_view instruction_set() {
#if defined(__x86_64__)
  if (detail::chosen_isa() == detail::isa_level::avxvnni) return "avx2";
  if (detail::chosen_isa() == detail::isa_level::avx512bf16) return "avx512";
#endif
  return detail::isa_names[static_cast<std::size_t>(detail::chosen_isa())];
}

}  // namespace gradus
