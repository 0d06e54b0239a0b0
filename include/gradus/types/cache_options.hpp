#pragma once

#include <atomic>
#include <memory>

#include <gradus/types/extents.hpp>

namespace gradus {

/// How an attention cache holds its keys and values. The smaller formats round them.
enum class cache_format {
  f32,  ///< 32-bit floats.
  f16,  ///< 16-bit floats.
  fp8   ///< 8-bit floats.
};

/// The format of an attention cache, and the limit on its memory.
struct cache_options {
  cache_format format = cache_format::f32;  ///< Of the keys and values.
  index_t max_bytes = 0;                    ///< Growing past this throws `limit_exceeded`. 0 means no limit.

  /// Counts the bytes in use. Caches that are given the same counter share one limit; by default each has its own.
  std::shared_ptr<std::atomic<index_t>> counter{};
};

}  // namespace gradus
