#pragma once

#include <algorithm>
#include <type_traits>

#include <gradus/runtime/machine.hpp>
#include <gradus/types/extents.hpp>

namespace gradus {

namespace detail {

/// 2 GiB, or half the usable memory if that is less. Options that are made at compile time cannot know the memory.
constexpr index_t default_cache_bytes() {
  constexpr index_t most = index_t{2} << 30U;
  return std::is_constant_evaluated() ? most : std::min(most, usable_memory() / 2);
}

}  // namespace detail

/// What a request does if the queue is full.
enum class when_full {
  wait,    ///< It waits for a place.
  refuse,  ///< It fails as `busy`.
};

/// The bounds of a backend. Members are only ever added.
struct backend_options {
  index_t max_batch = 16;                         ///< The requests that one worker runs together.
  index_t max_rows = 256;                         ///< Their beams and samples. A request with more runs alone.
  index_t max_queued = 256;                       ///< Those that may wait for a place or for memory.
  gradus::when_full when_full = when_full::wait;  ///< What the next one does. A refusal has the code `busy`.
  /// For the keys and values of all requests and kept prefixes.
  index_t max_cache_bytes = detail::default_cache_bytes();
  index_t max_prefixes = 32;     ///< Rows kept for later requests that begin alike. 0 keeps none.
  index_t prefill_tokens = 256;  ///< Of prompts, in one step: what running requests wait for at most.
  index_t threads = 0;           ///< For each worker. By default, they share OpenMP's number.
  bool use_graphs = true;        ///< Whether a GPU replays the model's pass from a graph for each size of batch.
};

/// A backend at one moment.
struct backend_status {
  index_t queued = 0;       ///< The requests that wait.
  index_t running = 0;      ///< Those in a worker's batch.
  index_t prefixes = 0;     ///< The rows that are kept for later requests.
  index_t cache_bytes = 0;  ///< The memory of their keys and values.
};

namespace detail {

/// The options, once they are known to be within their ranges.
backend_options checked_options(backend_options o, index_t workers);

}  // namespace detail

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/serving/options.ipp>
#endif
