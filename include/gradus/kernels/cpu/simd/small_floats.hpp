#pragma once

// Loads that widen small floats.

#include <gradus/kernels/cpu/simd/isa.hpp>

namespace gradus::detail::baseline {

GRADUS_INLINE floats widen(isa /*tag*/, const f16* p) {
#if defined(__aarch64__)
  float16x4_t halves;
  std::memcpy(&halves, p, sizeof halves);
  return vcvt_f32_f16(halves);
#else
  return floats{p[0], p[1], p[2], p[3]};
#endif
}

GRADUS_INLINE floats widen(isa /*tag*/, const fp8* p) { return floats{p[0], p[1], p[2], p[3]}; }

}  // namespace gradus::detail::baseline

#if defined(__x86_64__)
#include <immintrin.h>

GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {

GRADUS_INLINE floats widen(isa /*tag*/, const f16* p) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)));
}

/// Shifted into place, an fp8 is the f16 of 1/256 of its value.
GRADUS_INLINE floats widen(isa /*tag*/, const fp8* p) {
  const __m128i wide = _mm_cvtepi8_epi16(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(p)));
  return floats(_mm256_cvtph_ps(_mm_andnot_si128(_mm_set1_epi16(0x4000), _mm_slli_epi16(wide, 7)))) * 256.0F;
}

}  // namespace gradus::detail::avx2
GRADUS_END_TARGET

GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {

/// The masked form selects every lane: the plain one makes GCC 12 warn about its own header.
GRADUS_INLINE floats widen(__m256i halves) { return _mm512_maskz_cvtph_ps(0xFFFF, halves); }

GRADUS_INLINE floats widen(isa /*tag*/, const f16* p) {
  return widen(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(p)));
}

GRADUS_INLINE floats widen(isa /*tag*/, const fp8* p) {
  const __m256i wide = _mm256_cvtepi8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(p)));
  return widen(_mm256_andnot_si256(_mm256_set1_epi16(0x4000), _mm256_slli_epi16(wide, 7))) * 256.0F;
}

}  // namespace gradus::detail::avx512
GRADUS_END_TARGET

#endif
