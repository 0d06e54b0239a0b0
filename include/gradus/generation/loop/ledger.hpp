#pragma once

#include <functional>
#include <span>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/generation/strategies/continuation.hpp>
#include <gradus/generation/strategies/strategy_traits.hpp>

namespace gradus::detail {

/// The host's account of a call, for every strategy: the tokens of each row, the sequences that have finished, and what
/// is sure enough to be streamed.
class ledger {
 public:
  /// Each entry comes with `alternatives` best tokens.
  ledger(index_t prompts, const strategy_traits& traits, index_t alternatives = 0,
         std::function<void(const streamed_token&)> listener = {});

  [[nodiscard]] bool done() const noexcept { return running_ == 0; }

  /// Takes down one step, of whose entries the first `rows` are the new rows.
  void add(std::span<const continuation_entry> entries, index_t rows, std::span<const token_logprob> alternatives = {});

  /// Ends the rows that are running.
  void finish(finish_reason reason);

  [[nodiscard]] index_t rows() const noexcept { return std::ssize(rows_); }
  [[nodiscard]] index_t running_rows() const noexcept { return running_; }
  [[nodiscard]] bool is_running(index_t prompt) const { return prompts_[prompt].running > 0; }

  /// Forgets the rows that have ended, and gives the places that the others had.
  std::vector<index_t> drop_finished();

  [[nodiscard]] std::vector<std::vector<generated_sequence>> results() const;

  /// The tokens with which a prompt's best sequence is sure to begin.
  [[nodiscard]] generated_sequence settled(index_t prompt) const;

 private:
  /// Sequences share their past in a tree of these. The first is the empty sequence, and each comes after its past.
  struct node {
    index_t past = 0;
    token_id id = 0;
    float logprob = 0;
    double sum = 0;
  };

  struct row {
    index_t prompt;
    index_t place = 0;  ///< Among the results of independent rows.
    index_t tip = 0;
    double score = 0;
    index_t group = 0;
    finish_reason reason = finish_reason::none;
  };

  struct prompt_account {
    std::vector<row> finished{};
    index_t running = 1;
    index_t streamed = 0;  ///< The last node of the best sequence that the listener has had.
  };

  row extended(const continuation_entry& entry, std::span<const token_logprob> alternatives);
  void file(const row& ended);
  void stream_what_is_sure();
  void stream(index_t prompt, index_t place, index_t from, index_t to) const;
  [[nodiscard]] std::vector<index_t> settled_tips() const;
  [[nodiscard]] std::vector<index_t> path(index_t from, index_t to) const;
  [[nodiscard]] std::vector<token_logprob> alternatives_of(index_t place) const;
  [[nodiscard]] generated_sequence sequence_of(const row& each) const;

  strategy_traits traits_;
  index_t width_;
  std::function<void(const streamed_token&)> listener_;
  std::vector<node> nodes_;
  std::vector<token_logprob> alternatives_;  ///< `width_` for each node.
  std::vector<row> rows_, next_rows_;
  std::vector<prompt_account> prompts_;
  index_t running_;
  bool begun_ = false;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/loop/ledger.ipp>
#endif
