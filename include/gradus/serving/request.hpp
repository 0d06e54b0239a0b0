#pragma once

// A request as a backend holds it, and what a backend can learn from a model before it runs one.

#include <algorithm>
#include <memory>
#include <vector>

#include <gradus/generation/hooks.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/serving/answer_channel.hpp>

namespace gradus::detail {

template <class Device>
struct request {
  std::vector<token_id> prompt;
  generation_options options;  ///< Resolved.
  generation_hooks<Device> hooks;
  std::shared_ptr<answer_channel> channel;
  index_t reserved_bytes = 0;
};

/// The most that a request's cache can ever hold. Setting that aside at the start means that a running request never
/// has to give way, and never fails for another's sake. One that could outgrow `limit` gets all of it.
template <class Device>
index_t bytes_to_reserve(const erased_model<Device>& model, index_t prompt, const generation_options& options,
                         index_t limit) {
  if (!model.traits.measures_cache) return 0;
  const auto bytes = [&](index_t length) { return model.cache_bytes(length, cache_format_of(options)); };
  const index_t start = model.traits.has_encoder ? 1 : prompt;
  const index_t encoded = model.traits.has_encoder ? bytes(prompt) : 0;
  if (encoded + bytes(start) > limit) {
    fail(failure_code::limit_exceeded, "max_cache_bytes: a prompt of ", prompt, " tokens needs ",
         encoded + bytes(start), " bytes, but the limit is ", limit);
  }
  const index_t longest = start + std::max<index_t>(1, tokens_left(model.traits, options, start, 0)) - 1;
  const index_t rows = std::max(options.num_beams.value_or(1), options.num_return_sequences.value_or(1));
  const index_t shared = options.use_cache.value_or(true) ? bytes(start / block_length * block_length) : 0;
  const index_t each = bytes(longest) - shared;
  return each > (limit - encoded - shared) / rows ? limit : encoded + shared + rows * each;
}

}  // namespace gradus::detail
