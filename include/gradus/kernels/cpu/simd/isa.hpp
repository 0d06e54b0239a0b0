#pragma once

// The few operations that differ between instruction sets. Each set has a namespace, in which every function is
// compiled for that set whatever the compiler's flags are. for_each_isa.inl adds the code that they share.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <numbers>
#include <utility>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/small_floats.hpp>

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

// Compiler builtins stand in for <immintrin.h> here, since that header alone takes half a second to compile.
#if __has_builtin(__builtin_elementwise_fma)
#define GRADUS_FUSED(a, b, c, builtin, ...) __builtin_elementwise_fma(a, b, c)
#else
#define GRADUS_FUSED(a, b, c, builtin, ...) builtin(a, b, c __VA_OPT__(, ) __VA_ARGS__)
#endif

#if __has_builtin(__builtin_elementwise_sqrt)
#define GRADUS_ROOT(x, builtin, ...) __builtin_elementwise_sqrt(x)
#else
#define GRADUS_ROOT(x, builtin, ...) builtin(x __VA_OPT__(, ) __VA_ARGS__)
#endif

/// Lanes of `a`, and from `width` on of `b`.
#if defined(__clang__)
#define GRADUS_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define GRADUS_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, ints{__VA_ARGS__})
#endif

#define GRADUS_INLINE [[gnu::always_inline]] inline
#define GRADUS_PRAGMA(text) _Pragma(#text)
#define GRADUS_UNROLL GRADUS_PRAGMA(GCC unroll 32)
#if defined(__NVCC__)
#pragma nv_diag_suppress 1675  // nvcc warns of that pragma, and hands it on to the host compiler.
#endif

#if defined(__clang__)
#define GRADUS_BEGIN_TARGET(features) \
  GRADUS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define GRADUS_END_TARGET GRADUS_PRAGMA(clang attribute pop)
#else
#define GRADUS_BEGIN_TARGET(features) GRADUS_PRAGMA(GCC push_options) GRADUS_PRAGMA(GCC target(features))
#define GRADUS_END_TARGET GRADUS_PRAGMA(GCC pop_options)
#endif

#define GRADUS_BEGIN_AVX2 GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt")
#define GRADUS_BEGIN_AVX_VNNI GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt,avxvnni")
#define GRADUS_BEGIN_AVX512 \
  GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")
#define GRADUS_BEGIN_AVX512_BF16 \
  GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,avx512bf16")

namespace gradus::detail {

/// The tiles that suit the registers of an instruction set. Their shape changes no result.
template <int Rows, int PairedRows, int ByteRows = Rows, int NarrowRows = ByteRows>
struct tiling {
  static constexpr int tile_rows = Rows;               ///< The sums of so many rows for a panel of 16 outputs,
  static constexpr int paired_tile_rows = PairedRows;  ///< or of so many for two panels.
  static constexpr int byte_tile_rows = ByteRows;      ///< Integers need a second set of sums,
  static constexpr int narrow_tile_rows = NarrowRows;  ///< and below 8 bits a third, for a block's second scale.
  static constexpr int lead_bytes = 1024;              ///< How far ahead of itself a lone tile fetches the weights.
};

/// Calls `visit.template operator()<Count>()` for the `Count` from 1 to `Most` that equals `count`.
template <int Most, class Visitor>
GRADUS_INLINE void with_count(index_t count, const Visitor& visit) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, visit);
  }
  visit.template operator()<Most>();
}

}  // namespace gradus::detail

/// 128-bit vectors in the compiler's own notation: SSE2 on x86-64, NEON on Arm.
namespace gradus::detail::baseline {

#if defined(__aarch64__)
struct isa : tiling<4, 2> {};
#else
struct isa : tiling<2, 0> {};
#endif
namespace summing = baseline;  ///< The set whose vectors hold a `running_sum`.
inline constexpr int width = 4;
#if defined(__aarch64__) || defined(__FMA__)
inline constexpr bool fuses = true;  ///< Whether `multiply_add` rounds only once.
#else
inline constexpr bool fuses = false;
#endif

using floats [[gnu::vector_size(16)]] = float;
using ints [[gnu::vector_size(16)]] = std::int32_t;
using words [[gnu::vector_size(16)]] = std::uint32_t;
using half_words [[gnu::vector_size(8)]] = std::int16_t;

/// Fused wherever the compiler could fuse on its own, so that no two tile shapes round differently.
GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) {
#if defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#elif defined(__FMA__)
  return GRADUS_FUSED(a, b, c, __builtin_ia32_vfmaddps);
#else
  return a * b + c;
#endif
}

/// The same value, which AVX2 is made to keep in one of its few registers. Compilers would else regroup a chain of
/// additions, move a sum to the stack, or load an operand again for each use.
template <class Vector>
GRADUS_INLINE Vector settled(Vector v) {
  return v;
}

GRADUS_INLINE floats square_root(floats x) {
  return floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}

GRADUS_INLINE half_words bits_of_f16(floats x) {
  half_words bits{};
  for (int lane = 0; lane < width; ++lane) bits[lane] = static_cast<std::int16_t>(f16(x[lane]).bits);
  return bits;
}

GRADUS_INLINE unsigned lanes_set(ints mask) {
  const ints bits = mask & ints{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
}

}  // namespace gradus::detail::baseline

#if defined(__x86_64__)

GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {

struct isa : tiling<6, 2, 5> {};
namespace summing = avx2;
inline constexpr int width = 8;
inline constexpr bool fuses = true;

using floats [[gnu::vector_size(32)]] = float;
using ints [[gnu::vector_size(32)]] = std::int32_t;
using words [[gnu::vector_size(32)]] = std::uint32_t;
using half_words [[gnu::vector_size(16)]] = std::int16_t;

GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) {
  return GRADUS_FUSED(a, b, c, __builtin_ia32_vfmaddps256);
}
template <class Vector>
GRADUS_INLINE Vector settled(Vector v) {
  asm("" : "+x"(v));
  return v;
}
GRADUS_INLINE floats square_root(floats x) { return GRADUS_ROOT(x, __builtin_ia32_sqrtps256); }
GRADUS_INLINE half_words bits_of_f16(floats x) { return __builtin_ia32_vcvtps2ph256(x, 0); }
GRADUS_INLINE unsigned lanes_set(ints mask) { return static_cast<unsigned>(__builtin_ia32_movmskps256(floats(mask))); }

}  // namespace gradus::detail::avx2
GRADUS_END_TARGET

GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {

struct isa : tiling<8, 8, 6, 4> {
  static constexpr int lead_bytes = 4096;
};
namespace summing = avx2;
inline constexpr int width = 16;
inline constexpr bool fuses = true;
inline constexpr int current_rounding = 4;

using floats [[gnu::vector_size(64)]] = float;
using ints [[gnu::vector_size(64)]] = std::int32_t;
using words [[gnu::vector_size(64)]] = std::uint32_t;
using half_words [[gnu::vector_size(32)]] = std::int16_t;

GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) {
  return GRADUS_FUSED(a, b, c, __builtin_ia32_vfmaddps512_mask, -1, current_rounding);
}
template <class Vector>
GRADUS_INLINE Vector settled(Vector v) {
  return v;
}
GRADUS_INLINE floats square_root(floats x) {
  return GRADUS_ROOT(x, __builtin_ia32_sqrtps512_mask, x, -1, current_rounding);
}
GRADUS_INLINE half_words bits_of_f16(floats x) { return __builtin_ia32_vcvtps2ph512_mask(x, 0, half_words{}, 0xFFFF); }
GRADUS_INLINE unsigned lanes_set(ints mask) { return __builtin_ia32_cvtd2mask512(mask); }

}  // namespace gradus::detail::avx512
GRADUS_END_TARGET

// An extension adds one dot product to a set, and uses that set's code for all else.

namespace gradus::detail::avxvnni {
using namespace avx2;
struct isa : avx2::isa {};
}  // namespace gradus::detail::avxvnni

namespace gradus::detail::avx512bf16 {
using namespace avx512;
struct isa : avx512::isa {};
}  // namespace gradus::detail::avx512bf16

#elif defined(__aarch64__)

namespace gradus::detail::dotprod {
using namespace baseline;
struct isa : baseline::isa {};
}  // namespace gradus::detail::dotprod

#endif

#define GRADUS_SIMD_BODY "gradus/kernels/cpu/simd/vectors.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
