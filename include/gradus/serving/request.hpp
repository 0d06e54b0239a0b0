#pragma once

// A request as a backend holds it, and what a backend can learn from a model before it runs one.

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include <gradus/generation/options/plan.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/serving/answer_channel.hpp>

namespace gradus::detail {

template <class Device>
struct request {
  std::vector<token_id> prompt;
  std::optional<generation_plan<Device>> plan;  ///< It holds the caller's hooks, and is gone before the answer is sent.
  std::shared_ptr<answer_channel> channel;
  index_t reserved_bytes = 0;
  index_t rows = 1;
  bool selects_on_device = false;  ///< Whether its step goes from logits to the next input without waiting.
};

/// The most that a request's cache can ever hold. Setting that aside at the start means that a running request never
/// has to give way, and never fails for another's sake. One that could outgrow `limit` gets all of it.
template <class Device>
index_t bytes_to_reserve(const erased_model<Device>& model, index_t prompt, const generation_plan<Device>& plan,
                         index_t limit) {
  if (!model.traits.measures_cache) return 0;
  const generation_options& options = plan.options;
  const strategy_traits strategy = plan.strategy.traits();
  const auto held = [&](index_t length) { return model.cache_bytes(length, cache_format_of(options)); };
  // A static shape takes its blocks ahead, even those of a window.
  const index_t per_block = plan.shapes ? held(2 * block_length) - held(block_length) : 0;
  const auto bytes = [&](index_t length) {
    return std::max(held(length), divide_up(length, block_length) * per_block);
  };
  const index_t start = model.traits.has_encoder ? 1 : prompt;
  const index_t encoded = model.traits.has_encoder ? bytes(prompt) : 0;
  if (encoded + bytes(start) > limit) {
    fail(failure_code::limit_exceeded, "max_cache_bytes: a prompt of ", prompt, " tokens needs ",
         encoded + bytes(start), " bytes, but the limit is ", limit);
  }
  // Other strategies may have the model read the last token too.
  const index_t longest =
      start + std::max<index_t>(1, tokens_left(model.traits, options, start, 0)) - (strategy.independent ? 1 : 0);
  const index_t rows = std::max<index_t>(1, strategy.max_rows);
  const index_t common = rows > 1 && options.use_cache.value_or(true) ? start / block_length * block_length : 0;
  const index_t shared = common > 0 ? bytes(common) : 0;
  // Each row has windows and recurrent state of its own, however long the prompt is.
  const index_t each = std::max(bytes(longest) - shared, bytes(longest - common));
  return each > (limit - encoded - shared) / rows ? limit : encoded + shared + rows * each;
}

}  // namespace gradus::detail
