#pragma once

// Integer dot products within 32-bit lanes. They are exact for the codes that quantised.hpp allows, so every
// instruction set gives the same sums.
//
//   add_byte_products(sums, a, b)   four products of unsigned codes and signed bytes, into `byte_sums`
//   takes_signed_codes              whether it reads the codes as signed instead
//   widened(byte_sums)              each lane's total. Sums of 16 bits may wrap on the way, if they end within range.
//   settled(sums)                   the same sums. Compilers would else regroup a chain of additions, and spill.

#include <gradus/kernels/cpu/simd/isa.hpp>

namespace gradus::detail::baseline {

using byte_sums [[gnu::vector_size(16)]] = std::uint16_t;
inline constexpr bool takes_signed_codes = false;

GRADUS_INLINE ints settled(ints sums) { return sums; }

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  using shorts [[gnu::vector_size(16)]] = std::int16_t;
  return sums + (byte_sums(a) & 0xFF) * byte_sums(shorts(byte_sums(b) << 8) >> 8) +
         (byte_sums(a) >> 8) * byte_sums(shorts(b) >> 8);
}

GRADUS_INLINE ints widened(byte_sums sums) { return (ints(words(sums) << 16) >> 16) + (ints(sums) >> 16); }

}  // namespace gradus::detail::baseline

#if defined(__x86_64__)
#include <immintrin.h>

GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {

using byte_sums [[gnu::vector_size(32)]] = std::uint16_t;
inline constexpr bool takes_signed_codes = false;

template <class Vector>
GRADUS_INLINE Vector settled(Vector sums) {
  asm("" : "+x"(sums));
  return sums;
}

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return settled(sums + byte_sums(_mm256_maddubs_epi16(__m256i(a), __m256i(b))));
}

GRADUS_INLINE ints widened(byte_sums sums) { return ints(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1))); }

}  // namespace gradus::detail::avx2
GRADUS_END_TARGET

GRADUS_BEGIN_AVX_VNNI
namespace gradus::detail::avxvnni {

using byte_sums = ints;

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(a), __m256i(b)));
}

GRADUS_INLINE ints widened(byte_sums sums) { return sums; }

}  // namespace gradus::detail::avxvnni
GRADUS_END_TARGET

GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {

using byte_sums = ints;
inline constexpr bool takes_signed_codes = false;

GRADUS_INLINE ints settled(ints sums) { return sums; }

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}

GRADUS_INLINE ints widened(byte_sums sums) { return sums; }

}  // namespace gradus::detail::avx512
GRADUS_END_TARGET

#elif defined(__aarch64__)

namespace gradus::detail::dotprod {

using byte_sums = ints;
inline constexpr bool takes_signed_codes = true;

/// SDOT, by its encoding. Its name would need Armv8.2 as the function's target, which replaces the user's own flags.
GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
      ".set .Lgradus_v\\n, \\n\n"
      ".endr\n"
      ".inst 0x4E809400 | .Lgradus_%0 | (.Lgradus_%1 << 5) | (.Lgradus_%2 << 16)"
      : "+w"(sums)
      : "w"(a), "w"(b));
  return sums;
}

GRADUS_INLINE ints widened(byte_sums sums) { return sums; }

}  // namespace gradus::detail::dotprod

#endif
