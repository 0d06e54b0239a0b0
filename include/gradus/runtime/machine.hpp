#pragma once

// How much of the machine this process may use.

#include <optional>
#include <string>

#include <gradus/types/extents.hpp>

namespace gradus {

/// The bytes of memory that this process may use: the machine's, or its container's limit if that is lower. What is in
/// use is not taken off.
[[nodiscard]] index_t usable_memory();

namespace detail {

struct container_limits {
  std::optional<index_t> cores{};  ///< The quota of processor time, rounded up.
  std::optional<index_t> bytes{};
};

/// The tightest limits of this process's control groups and their ancestors, in cgroup v1 and v2. `root` stands before
/// each path that is read.
[[gnu::cold]] container_limits read_container_limits(const std::string& root = "");

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/machine.ipp>
#endif
