#pragma once

#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// The exception that is being handled, as a value.
failure current_failure() noexcept;

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/serving/current_failure.ipp>
#endif
