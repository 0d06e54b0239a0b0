#pragma once

#include <gradus/generation/steps/chain.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/serving/options.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION backend_options checked_options(backend_options o, index_t workers) {
  constexpr index_t most_requests = index_t{1} << 20U;
  valid("workers", workers, workers > 0 && workers <= thread_count::limit, "between 1 and 1024");
  valid("max_batch", o.max_batch, o.max_batch > 0 && o.max_batch <= most_requests, "between 1 and 1048576");
  valid("max_rows", o.max_rows, o.max_rows > 0, "positive");
  valid("max_queued", o.max_queued, o.max_queued > 0, "positive");
  valid("max_cache_bytes", o.max_cache_bytes, o.max_cache_bytes > 0, "positive");
  valid("max_prefixes", o.max_prefixes, o.max_prefixes >= 0, "0 or more");
  valid("prefill_tokens", o.prefill_tokens, o.prefill_tokens > 0, "positive");
  valid("threads", o.threads, o.threads >= 0 && o.threads <= thread_count::limit, "between 0 and 1024");
  return o;
}

}  // namespace gradus::detail
