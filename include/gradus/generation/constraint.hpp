#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/stops.hpp>
#include <gradus/grammar/matcher.hpp>

namespace gradus {

/// Holds each row's generated tokens to a grammar. As a processor it masks the tokens that would break the grammar, and
/// all scores past the tokenizer's size. As a stop it ends the rows whose text is finished, which an eager grammar's
/// is without an end token. It follows the context by itself, so a loop need only pass on `reorder` and `truncate`.
class constrain : public detail::link_tag, public detail::stop_tag {
 public:
  /// Rows go on from where `matcher` stands. Copies of one matcher share their masks, between threads too.
  explicit constrain(grammar_matcher matcher) : first_(std::move(matcher)) {}

  template <class Device>
  void start(const sequences<Device>& context) {
    rows_.clear();
    for (index_t row = 0; row < context.size(); ++row) {
      rows_.push_back({first_, context.length(row) - context.generated_count(row)});
    }
  }

  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const detail::scores_on<Device>& candidates) {
    detail::check_score_count(candidates.vocabulary_size(), first_.index().vocabulary().size());
    follow(context);
    const index_t words = detail::divide_up(candidates.vocabulary_size(), 32);
    bits_.resize(static_cast<std::size_t>(context.size() * words));
    for (index_t row = 0; row < context.size(); ++row)
      write_mask(rows_[row].matcher, std::span(bits_).subspan(row * words, words));
    const detail::storage bits = detail::uploaded<std::uint32_t>(Device::id, bits_);
    return candidates.edited(context, detail::edits::keep_bits{bits.data<std::uint32_t>()});
  }

  template <class Device>
  per_batch<bool, Device> operator()(const sequences<Device>& context) {
    follow(context);
    auto [finished, out] = detail::uninitialised<per_batch<bool, cpu>>({context.size()});
    for (const row_matcher& row : rows_) *out++ = row.matcher.is_finished();
    return to<Device>(finished);
  }

  void reorder(std::span<const index_t> parents) { detail::reorder_rows("constrain", rows_, parents); }

  void truncate(std::span<const index_t> lengths) {
    detail::require_one_per_row("constrain", lengths.size(), std::ssize(rows_));
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (const index_t surplus = taken(rows_[i]) - std::max<index_t>(0, lengths[i] - rows_[i].start); surplus > 0) {
        rows_[i].matcher.rollback(static_cast<std::size_t>(surplus));
      }
    }
  }

 private:
  struct row_matcher {
    grammar_matcher matcher;
    index_t start;
  };

  [[nodiscard]] index_t taken(const row_matcher& row) const {
    return static_cast<index_t>(row.matcher.steps() - first_.steps());
  }

  template <class Device>
  void follow(const sequences<Device>& context) {
    if (rows_.empty()) start(context);
    detail::require_one_per_row("constrain", rows_.size(), context.size());
    const auto& on_host = detail::host_rows(context);
    for (index_t i = 0; i < context.size(); ++i) {
      row_matcher& row = rows_[i];
      const std::span<const token_id> generated = on_host[i].generated;
      while (taken(row) < std::ssize(generated) && !row.matcher.is_finished()) {
        if (const token_id token = generated[taken(row)]; !is_accepted(row.matcher.accept(token))) {
          detail::fail(failure_code::invalid_argument, "constrain: row ", i, " has token ", token,
                       ", which its grammar forbids");
        }
      }
    }
  }

  /// A finished row may only end. With no end token it is left free, since a stop must end it.
  static void write_mask(const grammar_matcher& matcher, std::span<std::uint32_t> words) {
    if (!matcher.is_finished()) return matcher.mask().write(words);
    const std::span<const token_id> end_tokens = matcher.index().end_tokens();
    std::fill(words.begin(), words.end(), end_tokens.empty() ? ~0U : 0U);
    for (const token_id id : end_tokens) words[id / 32] |= 1U << static_cast<unsigned>(id % 32);
  }

  grammar_matcher first_;
  std::vector<row_matcher> rows_;
  std::vector<std::uint32_t> bits_;
};

}  // namespace gradus
