#pragma once

#include <exception>
#include <new>

#include <tl/expected.hpp>

#include <gradus/types/failure.hpp>

namespace gradus {

/// A value, or the failure that the rest of gradus would have thrown.
template <class T>
using result = tl::expected<T, failure>;

namespace detail {

/// Made ahead of need. Copying a standard exception allocates nothing.
inline const failure out_of_memory{failure_code::limit_exceeded, "there is not enough memory"};

/// The exception that is being handled, as a value.
inline tl::unexpected<failure> current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const failure& error) {
      return tl::unexpected(error);
    } catch (const std::bad_alloc&) {
      return tl::unexpected(out_of_memory);
    } catch (const std::exception& error) {
      return tl::unexpected(failure(failure_code::foreign, error.what()));
    } catch (...) {
      return tl::unexpected(failure(failure_code::foreign, "an exception of an unknown type was thrown"));
    }
  } catch (const std::bad_alloc&) {
    return tl::unexpected(out_of_memory);
  }
}

}  // namespace detail
}  // namespace gradus
