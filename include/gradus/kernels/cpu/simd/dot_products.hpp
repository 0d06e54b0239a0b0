#pragma once

// Integer dot products within 32-bit lanes. All of them are exact, so every instruction set gives the same sums.
//
//   add_word_products(sums, a, b)   two signed 16-bit products for each lane
//   add_byte_products(sums, a, b)   four products of codes below 64 and signed bytes, into `byte_sums`
//   widened(byte_sums)              each lane's total. Sums of 16 bits must be widened before they can overflow.

#include <gradus/kernels/cpu/simd/isa.hpp>

namespace gradus::detail::baseline {

using shorts [[gnu::vector_size(16)]] = std::int16_t;
using unsigned_shorts [[gnu::vector_size(16)]] = std::uint16_t;
using byte_sums = shorts;

GRADUS_INLINE ints add_word_products(ints sums, shorts a, shorts b) {
#if defined(__x86_64__)
  return sums + __builtin_ia32_pmaddwd128(a, b);
#elif defined(__aarch64__)
  return sums + vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
  return sums + (ints(a) << 16 >> 16) * (ints(b) << 16 >> 16) + (ints(a) >> 16) * (ints(b) >> 16);
#endif
}

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return sums + (shorts(a) & 0xFF) * (shorts(unsigned_shorts(b) << 8) >> 8) + (shorts(a) >> 8) * (shorts(b) >> 8);
}

GRADUS_INLINE ints widened(byte_sums sums) { return add_word_products(ints{}, sums, shorts{} + 1); }

}  // namespace gradus::detail::baseline

#if defined(__x86_64__)
#include <immintrin.h>

GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {

using shorts [[gnu::vector_size(32)]] = std::int16_t;
using unsigned_shorts [[gnu::vector_size(32)]] = std::uint16_t;
using byte_sums = shorts;

/// Keeps a sum in its register. Compilers would else regroup a chain of integer additions, and run out of registers.
template <class Vector>
GRADUS_INLINE Vector settled(Vector sums) {
  asm("" : "+x"(sums));
  return sums;
}

GRADUS_INLINE ints add_word_products(ints sums, shorts a, shorts b) {
  return settled(sums + ints(_mm256_madd_epi16(__m256i(a), __m256i(b))));
}

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return settled(sums + shorts(_mm256_maddubs_epi16(__m256i(a), __m256i(b))));
}

GRADUS_INLINE ints widened(byte_sums sums) { return ints(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1))); }

}  // namespace gradus::detail::avx2
GRADUS_END_TARGET

GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {

using shorts [[gnu::vector_size(64)]] = std::int16_t;
using unsigned_shorts [[gnu::vector_size(64)]] = std::uint16_t;
using byte_sums = ints;

GRADUS_INLINE ints add_word_products(ints sums, shorts a, shorts b) {
  return ints(_mm512_dpwssd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}

GRADUS_INLINE byte_sums add_byte_products(byte_sums sums, words a, words b) {
  return ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(a), __m512i(b)));
}

GRADUS_INLINE ints widened(byte_sums sums) { return sums; }

}  // namespace gradus::detail::avx512
GRADUS_END_TARGET

#elif defined(__aarch64__)

namespace gradus::detail::dotprod {

using baseline::add_word_products;
using baseline::shorts;
using baseline::unsigned_shorts;
using byte_sums = ints;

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
