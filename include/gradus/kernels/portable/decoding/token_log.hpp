#pragma once

// What each step chose, kept on the device until the host asks for it.

#include <cstdint>

#include <gradus/types/extents.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

/// The token of a row, or one candidate of a beam search.
struct logged_token {
  std::int32_t token;
  float logprob;
  std::int32_t reason;
  std::int32_t beam = 0;  ///< Which of its prompt's beams the candidate continues.
  float total = 0;        ///< That beam's score with it, or -infinity if there is no such candidate.
};

/// A ring of `depth` steps. Each column counts its own steps, so a replayed kernel needs nothing from the host.
struct log_view {
  logged_token* ring;
  std::int32_t* cursors;
  index_t width, depth;

  GRADUS_PORTABLE void add(index_t column, const logged_token& entry) const {
    ring[cursors[column] * width + column] = entry;
    cursors[column] = static_cast<std::int32_t>((cursors[column] + 1) % depth);
  }
};

struct log_tokens_kernel {
  log_view log;
  const std::int32_t* tokens;
  const float* logprobs;
  const std::uint8_t* reasons;

  [[nodiscard]] index_t size() const { return log.width; }
  GRADUS_PORTABLE void operator()(index_t row) const { log.add(row, {tokens[row], logprobs[row], reasons[row]}); }
};

}  // namespace gradus::detail
