#pragma once

#include <cstddef>

#include <gradus/kernels/cpu/instruction_set.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION std::string_view instruction_set() {
  return detail::isa_names[static_cast<std::size_t>(detail::chosen_isa())];
}

}  // namespace gradus
