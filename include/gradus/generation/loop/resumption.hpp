#pragma once

// When a call may start from a cache that an earlier one has left.

#include <algorithm>
#include <span>

#include <gradus/generation/options/options.hpp>

namespace gradus::detail {

/// Both of these options ask for the whole prompt to be read at once.
inline bool may_resume(const generation_options& o) {
  return o.use_cache.value_or(true) && o.trim_logits.value_or(true);
}

/// How much of `prompt` a cache of `held` spares reading. The last token must be read in any case, for its logits.
inline index_t resumable_length(std::span<const token_id> prompt, std::span<const token_id> held) {
  return std::mismatch(prompt.begin(), prompt.end() - 1, held.begin(), held.end()).first - prompt.begin();
}

}  // namespace gradus::detail
