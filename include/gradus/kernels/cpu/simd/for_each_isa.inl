// Compiles the file that GRADUS_SIMD_BODY names once for each instruction set, in that set's namespace.
// A template cannot do this: a function's target is fixed where it is written, not where it is instantiated.
// With GRADUS_SIMD_MULTIPLIES_BYTES, it is also compiled for the extensions that add a dot product of bytes.

// NOLINTBEGIN(readability-duplicate-include)
namespace gradus::detail::baseline {
#include GRADUS_SIMD_BODY
}

#if defined(__x86_64__)
GRADUS_BEGIN_AVX2
namespace gradus::detail::avx2 {
#include GRADUS_SIMD_BODY
}
GRADUS_END_TARGET

GRADUS_BEGIN_AVX512
namespace gradus::detail::avx512 {
#include GRADUS_SIMD_BODY
}
GRADUS_END_TARGET
#endif

#if defined(GRADUS_SIMD_MULTIPLIES_BYTES) && defined(__x86_64__)
GRADUS_BEGIN_AVX_VNNI
namespace gradus::detail::avxvnni {
#include GRADUS_SIMD_BODY
}
GRADUS_END_TARGET
#elif defined(GRADUS_SIMD_MULTIPLIES_BYTES) && defined(__aarch64__)
namespace gradus::detail::dotprod {
#include GRADUS_SIMD_BODY
}
#endif
// NOLINTEND(readability-duplicate-include)

#undef GRADUS_SIMD_BODY
#undef GRADUS_SIMD_MULTIPLIES_BYTES
