#pragma once

// What stands between C and the library: exceptions become codes, and pointers are checked before they become spans.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <exception>
#include <new>
#include <span>
#include <stdexcept>
#include <string>

#include <gradus/pipeline.hpp>

#include "gradus.h"

namespace boundary {

using gradus::failure;
using gradus::failure_code;

struct buffer_too_small : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Of a fixed size, so that a lack of memory can be reported too.
inline thread_local std::array<char, 2048> last_error{};

inline gradus_status report(gradus_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

inline gradus_status status_of(failure_code code) noexcept {
  switch (code) {
    case failure_code::invalid_argument:
    case failure_code::out_of_range: return GRADUS_INVALID_ARGUMENT;
    case failure_code::limit_exceeded: return GRADUS_LIMIT_EXCEEDED;
    case failure_code::not_found: return GRADUS_NOT_FOUND;
    case failure_code::io: return GRADUS_IO;
    case failure_code::shape_mismatch:  // No tensor crosses this interface, so these two come from a checkpoint.
    case failure_code::dtype_mismatch:
    case failure_code::bad_format: return GRADUS_BAD_FORMAT;
    case failure_code::unsupported: return GRADUS_UNSUPPORTED;
    case failure_code::network: return GRADUS_NETWORK;
    case failure_code::access_denied: return GRADUS_ACCESS_DENIED;
    case failure_code::cancelled: return GRADUS_CANCELLED;
    case failure_code::busy: return GRADUS_BUSY;
    default: return GRADUS_FAILED;
  }
}

template <class Body>
gradus_status guarded(const Body& body) noexcept {
  try {
    body();
    return GRADUS_OK;
  } catch (const failure& error) {
    return report(status_of(error.code()), error.what());
  } catch (const buffer_too_small& error) {
    return report(GRADUS_BUFFER_TOO_SMALL, error.what());
  } catch (const std::bad_alloc&) {
    return report(GRADUS_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return report(GRADUS_FAILED, error.what());
  } catch (...) {
    return report(GRADUS_FAILED, "an exception of an unknown type was thrown");
  }
}

template <class T>
T& required(const char* name, T* pointer) {
  if (pointer == nullptr) throw failure(failure_code::invalid_argument, std::string(name) + ": is null");
  return *pointer;
}

/// A result's place, cleared so that it holds nothing stale if the call fails.
template <class T>
T& cleared(const char* name, T* pointer) {
  return required(name, pointer) = T{};
}

template <class T>
std::span<T> span_of(const char* name, T* data, std::size_t size) {
  return size == 0 ? std::span<T>() : std::span<T>(&required(name, data), size);
}

template <class Items, class T>
void deliver(const char* name, const Items& items, std::span<T> buffer, std::size_t& count) {
  count = items.size();
  if (count > buffer.size()) {
    throw buffer_too_small(std::string(name) + ": needs room for " + std::to_string(count) + ", but has room for " +
                           std::to_string(buffer.size()));
  }
  std::copy(items.begin(), items.end(), buffer.begin());
}

/// The caller's struct, of any version, as this version's. What an older one lacks is zero, and so the default.
/// No struct may have padding, since an older library would take its bytes for a member that is set.
template <class Params>
Params current_version(const Params* given) {
  Params params{};
  if (given == nullptr) return params;
  constexpr std::size_t largest = 4096;
  if (given->size == 0 || given->size % alignof(std::size_t) != 0 || given->size > largest) {
    throw failure(failure_code::invalid_argument,
                  "params: size is " + std::to_string(given->size) + ", but must be the struct's sizeof");
  }
  const std::span bytes(reinterpret_cast<const unsigned char*>(given), given->size);
  const std::span known = bytes.first(std::min(bytes.size(), sizeof params));
  std::memcpy(&params, known.data(), known.size());
  bool sets_more = std::ranges::any_of(bytes.subspan(known.size()), [](unsigned char byte) { return byte != 0; });
  if constexpr (requires { params.reserved; }) sets_more = sets_more || params.reserved != 0;
  if (sets_more)
    throw failure(failure_code::unsupported, "params: sets a member that gradus " GRADUS_VERSION " does not have");
  return params;
}

}  // namespace boundary
