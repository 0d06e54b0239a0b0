// Compiles the file that GRADUS_SIMD_BODY names once for each instruction set, in that set's namespace.
// A template cannot do this: a function's target is fixed where it is written, not where it is instantiated.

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
#elif defined(__aarch64__)
namespace gradus::detail::dotprod {
#include GRADUS_SIMD_BODY
}
#endif
// NOLINTEND(readability-duplicate-include)

#undef GRADUS_SIMD_BODY
