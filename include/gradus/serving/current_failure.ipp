#pragma once

#include <exception>
#include <new>

#include <gradus/serving/current_failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Made ahead of need. Copying a standard exception allocates nothing.
inline const failure out_of_memory{failure_code::limit_exceeded, "there is not enough memory"};

GRADUS_DEFINITION failure current_failure() noexcept {
  try {
    try {
      throw;
    } catch (const failure& error) {
      return error;
    } catch (const std::bad_alloc&) {
      return out_of_memory;
    } catch (const std::exception& error) {
      return {failure_code::foreign, error.what()};
    } catch (...) {
      return {failure_code::foreign, "an exception of an unknown type was thrown"};
    }
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
}

}  // namespace gradus::detail
