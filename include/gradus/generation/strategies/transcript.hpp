#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/generation/steps/stops.hpp>

namespace gradus::detail {

using token_listener = std::function<void(const streamed_token&)>;

/// Collects the steps of a batch into its sequences. A step is noted on the device, and read when the caller chooses
/// to wait for it.
template <class Device>
class transcript {
 public:
  transcript(index_t prompts, index_t copies, token_listener listener)
      : sequences_(prompts, std::vector<generated_sequence>(copies)),
        listener_(std::move(listener)),
        unfinished_(prompts * copies) {
    for (index_t i = 0; i < prompts * copies; ++i) rows_.push_back({i / copies, i % copies});
  }

  void note(per_batch<token_id, Device> tokens, per_batch<float, Device> logprobs, finish_reasons<Device> reasons) {
    unread_.push_back({std::move(tokens), std::move(logprobs), std::move(reasons)});
  }

  /// Takes down a row's token, unless the row has ended.
  void add(index_t row, token_id token, float logprob, finish_reason reason) {
    generated_sequence& sequence = at(rows_[row]);
    if (sequence.finish_reason != finish_reason::none) return;
    sequence.ids.push_back(token);
    sequence.logprobs.push_back(logprob);
    sequence.score += logprob;
    sequence.finish_reason = reason;
    if (reason != finish_reason::none) --unfinished_;
    if (listener_) listener_({rows_[row].prompt, rows_[row].sequence, token, logprob});
  }

  /// Reads the noted steps, and gives the rows that go on. From then on the batch has only those.
  const std::vector<index_t>& read() {
    for (const step& noted : unread_) {
      const auto tokens = to<cpu>(noted.tokens);
      const auto logprobs = to<cpu>(noted.logprobs);
      const auto reasons = to<cpu>(noted.reasons);
      for (index_t row = 0; row < std::ssize(rows_); ++row) {
        add(row, tokens(row), logprobs(row), static_cast<finish_reason>(reasons(row)));
      }
    }
    unread_.clear();
    going_on_.clear();
    for (index_t row = 0; row < std::ssize(rows_); ++row) {
      if (at(rows_[row]).finish_reason == finish_reason::none) going_on_.push_back(row);
    }
    if (going_on_.size() < rows_.size()) reorder_rows("transcript", rows_, going_on_);
    return going_on_;
  }

  [[nodiscard]] bool done() const noexcept { return unfinished_ == 0; }

  void finish(finish_reason reason) {
    read();
    for (const place& row : std::exchange(rows_, {})) at(row).finish_reason = reason;
    unfinished_ = 0;
  }

  std::vector<std::vector<generated_sequence>> take() { return std::move(sequences_); }

 private:
  struct place {
    index_t prompt, sequence;
  };

  struct step {
    per_batch<token_id, Device> tokens;
    per_batch<float, Device> logprobs;
    finish_reasons<Device> reasons;
  };

  generated_sequence& at(place row) { return sequences_[row.prompt][row.sequence]; }

  std::vector<std::vector<generated_sequence>> sequences_;
  token_listener listener_;
  index_t unfinished_;
  std::vector<place> rows_;
  std::vector<step> unread_;
  std::vector<index_t> going_on_;
};

}  // namespace gradus::detail
