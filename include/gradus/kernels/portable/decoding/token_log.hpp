#pragma once

// What each step chose, kept on the device until the host asks for it.

#include <cstdint>

#include <gradus/types/extents.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

/// An entry of a continuation. In the log, the best tokens of its parent follow it, with `token` and `logprob` alone.
struct logged_token {
  std::int32_t token;
  float logprob;
  std::int32_t parent = 0;
  std::int32_t reason = 0;
  std::int32_t group = 0;
  float score = 0;
};

/// The tensors of a continuation. Those after `reasons` may be null.
struct continuation_view {
  const std::int32_t* tokens;
  const float* logprobs;
  const std::uint8_t* reasons;
  const std::int32_t* parents;
  const std::int32_t* groups;
  const float* scores;
};

/// Writes to a ring of `depth` steps. Each entry counts its own steps, so a replay needs nothing from the host.
struct log_tokens_kernel {
  index_t entries, alternatives, depth;
  logged_token* ring;
  std::int32_t* cursors;
  continuation_view next;
  index_t rows;
  const std::int32_t* top_ids;  ///< [rows][alternatives]
  const float* top_logprobs;

  [[nodiscard]] index_t size() const { return entries; }

  GRADUS_PORTABLE void operator()(index_t i) const {
    logged_token* out = ring + (cursors[i] * entries + i) * (1 + alternatives);
    cursors[i] = static_cast<std::int32_t>((cursors[i] + 1) % depth);
    const std::int32_t parent = next.parents != nullptr ? next.parents[i] : static_cast<std::int32_t>(i);
    *out++ = {next.tokens[i],
              next.logprobs[i],
              parent,
              next.reasons[i],
              next.groups != nullptr ? next.groups[i] : 0,
              next.scores != nullptr ? next.scores[i] : bits_as<float>(0x7FC0'0000)};
    for (index_t k = 0; parent >= 0 && parent < rows && k < alternatives; ++k) {
      out[k] = {top_ids[parent * alternatives + k], top_logprobs[parent * alternatives + k]};
    }
  }
};

}  // namespace gradus::detail
