#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include <gradus/kernels/cpu/simd/isa.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

#if defined(__aarch64__)
enum class isa_level { baseline, dotprod };
inline constexpr std::array<std::string_view, 2> isa_names{"baseline", "dotprod"};
#else
enum class isa_level { baseline, avx2, avxvnni, avx512, avx512bf16 };
inline constexpr std::array<std::string_view, 5> isa_names{"baseline", "avx2", "avxvnni", "avx512", "avx512bf16"};
#endif

/// A processor may have a level and lack a lower one.
inline bool processor_has(isa_level level) {
  if (level == isa_level::baseline) return true;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi")) return false;
  if (level == isa_level::avx2) return true;
  if (level == isa_level::avxvnni) return __builtin_cpu_supports("avxvnni");
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni") &&
         (level == isa_level::avx512 || __builtin_cpu_supports("avx512bf16"));
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(__aarch64__) && defined(__linux__)
  return (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

/// The best that the processor has, capped by the environment variable GRADUS_MAX_ISA.
[[gnu::noinline]] inline isa_level chosen_isa() {
  static const isa_level chosen = [] {
    const char* cap = std::getenv("GRADUS_MAX_ISA");
    const auto* name =
        cap == nullptr || *cap == '\0' ? &isa_names.back() : std::find(isa_names.begin(), isa_names.end(), cap);
    if (name == isa_names.end()) {
      fail(failure_code::invalid_argument, "GRADUS_MAX_ISA: '", cap, "' is not one of this processor family's, from ",
           isa_names.front(), " to ", isa_names.back());
    }
    auto level = name - isa_names.begin();
    while (!processor_has(static_cast<isa_level>(level))) --level;
    return static_cast<isa_level>(level);
  }();
  return chosen;
}

/// Calls `visit` with the tag of the chosen instruction set, which leads overload resolution into its namespace.
template <class Visitor>
decltype(auto) with_isa(const Visitor& visit) {
#if defined(__x86_64__)
  const isa_level level = chosen_isa();
  if (level >= isa_level::avx512) return visit(avx512::isa{});
  if (level >= isa_level::avx2) return visit(avx2::isa{});
#endif
  return visit(baseline::isa{});
}

/// The same for code that multiplies bytes.
template <class Visitor>
decltype(auto) with_isa_for_bytes(const Visitor& visit) {
#if defined(__x86_64__)
  if (chosen_isa() == isa_level::avxvnni) return visit(avxvnni::isa{});
#elif defined(__aarch64__)
  if (chosen_isa() == isa_level::dotprod) return visit(dotprod::isa{});
#endif
  return with_isa(visit);
}

}  // namespace gradus::detail
