#pragma once

// The few operations that differ between instruction sets. Each set has a namespace, in which every function is
// compiled for that set whatever the compiler's flags are. for_each_isa.inl adds the code that they share.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/small_floats.hpp>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define GRADUS_INLINE [[gnu::always_inline]] inline
#define GRADUS_PRAGMA(text) _Pragma(#text)
#define GRADUS_UNROLL GRADUS_PRAGMA(GCC unroll 32)

#if defined(__clang__)
#define GRADUS_BEGIN_TARGET(features) \
  GRADUS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define GRADUS_END_TARGET GRADUS_PRAGMA(clang attribute pop)
#else
#define GRADUS_BEGIN_TARGET(features) GRADUS_PRAGMA(GCC push_options) GRADUS_PRAGMA(GCC target(features))
#define GRADUS_END_TARGET GRADUS_PRAGMA(GCC pop_options)
#endif

#define GRADUS_BEGIN_AVX2 GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt")
#define GRADUS_BEGIN_AVX512 GRADUS_BEGIN_TARGET("avx2,fma,f16c,bmi,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")

/// 128-bit vectors in the compiler's own notation: SSE2 on x86-64, NEON on Arm.
namespace gradus::detail::baseline {

struct isa {};
inline constexpr int width = 4;
inline constexpr int max_tile_rows = 2;
inline constexpr int accumulators = 8;

using floats [[gnu::vector_size(16)]] = float;
using ints [[gnu::vector_size(16)]] = std::int32_t;
using words [[gnu::vector_size(16)]] = std::uint32_t;

/// Fused wherever the compiler could fuse on its own, so that no two tile shapes round differently.
GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) {
#if defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#elif defined(__FMA__)
  return _mm_fmadd_ps(a, b, c);
#else
  return a * b + c;
#endif
}

GRADUS_INLINE unsigned lanes_set(ints mask) {
  const ints bits = mask & ints{1, 2, 4, 8};
  return static_cast<unsigned>(bits[0] | bits[1] | bits[2] | bits[3]);
}

GRADUS_INLINE floats larger(floats a, floats b) { return a > b ? a : b; }
GRADUS_INLINE floats load(const f16* p) { return floats{p[0], p[1], p[2], p[3]}; }
GRADUS_INLINE floats load(const fp8* p) { return floats{p[0], p[1], p[2], p[3]}; }

}  // namespace gradus::detail::baseline

#if defined(__x86_64__)

GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {

struct isa {};
inline constexpr int width = 8;
inline constexpr int max_tile_rows = 6;
inline constexpr int accumulators = 12;

using floats [[gnu::vector_size(32)]] = float;
using ints [[gnu::vector_size(32)]] = std::int32_t;
using words [[gnu::vector_size(32)]] = std::uint32_t;

GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
GRADUS_INLINE unsigned lanes_set(ints mask) { return static_cast<unsigned>(_mm256_movemask_ps(floats(mask))); }
GRADUS_INLINE floats larger(floats a, floats b) { return _mm256_max_ps(a, b); }
GRADUS_INLINE floats load(const f16* p) { return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p))); }

/// Shifted into place, an fp8 is the f16 of 1/256 of its value.
GRADUS_INLINE floats load(const fp8* p) {
  const __m128i wide = _mm_cvtepi8_epi16(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(p)));
  return floats(_mm256_cvtph_ps(_mm_andnot_si128(_mm_set1_epi16(0x4000), _mm_slli_epi16(wide, 7)))) * 256.0F;
}

}  // namespace gradus::detail::avx2
GRADUS_END_TARGET

// The masked forms below select every lane: the plain ones make GCC 12 warn about its own header.
GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {

struct isa {};
inline constexpr int width = 16;
inline constexpr int max_tile_rows = 8;
inline constexpr int accumulators = 24;
inline constexpr __mmask16 all_lanes = 0xFFFF;

using floats [[gnu::vector_size(64)]] = float;
using ints [[gnu::vector_size(64)]] = std::int32_t;
using words [[gnu::vector_size(64)]] = std::uint32_t;

GRADUS_INLINE floats multiply_add(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
GRADUS_INLINE unsigned lanes_set(ints mask) { return _mm512_movepi32_mask(__m512i(mask)); }
GRADUS_INLINE floats larger(floats a, floats b) { return _mm512_maskz_max_ps(all_lanes, a, b); }

GRADUS_INLINE floats load(const f16* p) {
  return _mm512_maskz_cvtph_ps(all_lanes, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)));
}

GRADUS_INLINE floats load(const fp8* p) {
  const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)));
  const __m256i halves = _mm256_andnot_si256(_mm256_set1_epi16(0x4000), _mm256_slli_epi16(wide, 7));
  return floats(_mm512_maskz_cvtph_ps(all_lanes, halves)) * 256.0F;
}

}  // namespace gradus::detail::avx512
GRADUS_END_TARGET

#endif

#define GRADUS_SIMD_BODY <gradus/kernels/cpu/simd/vectors.inl>
#include <gradus/kernels/cpu/simd/for_each_isa.inl>
