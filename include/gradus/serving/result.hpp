#pragma once

#include <tl/expected.hpp>

#include <gradus/types/failure.hpp>

namespace gradus {

/// A value, or the failure that the rest of gradus would have thrown.
template <class T>
using result = tl::expected<T, failure>;

}  // namespace gradus
