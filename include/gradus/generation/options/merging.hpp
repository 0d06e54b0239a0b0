#pragma once

#include <gradus/generation/options/options.hpp>

namespace gradus {

/// `options`, with whatever it leaves unset taken from `defaults`. A length that it sets in either form hides both
/// forms, and turning sampling or beams off hides their options.
generation_options laid_over(generation_options options, generation_options defaults);

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/options/merging.ipp>
#endif
