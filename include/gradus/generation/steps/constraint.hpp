#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/steps/stops.hpp>
#include <gradus/grammar/matcher.hpp>

namespace gradus {
namespace detail {

/// A mask's bits on a device. Each thread keeps its latest ones there, since a text visits few masks many times.
template <class Device>
storage mask_on(const token_mask& mask, index_t words) {
  struct entry {
    std::uint64_t id = 0;
    index_t words = 0;
    storage bits;
  };
  thread_local std::array<entry, 256> kept;
  entry& place = kept[mask.id() % kept.size()];
  if (place.id == mask.id() && place.words == words) return place.bits;
  const storage on_host = storage_for<std::uint32_t>(cpu::id, words);
  const std::span bits(on_host.data<std::uint32_t>(), static_cast<std::size_t>(words));
  mask.write(bits);
  place = {mask.id(), words, std::same_as<Device, cpu> ? on_host : uploaded<std::uint32_t>(Device::id, bits)};
  return place.bits;
}

}  // namespace detail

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
    detail::check_score_count(candidates.vocab_size(), first_.index().vocabulary().size());
    follow(context);
    const index_t words = detail::divide_up(candidates.vocab_size(), 32);
    masks_.clear();
    addresses_.clear();
    for (const row_matcher& row : rows_) {
      masks_.push_back(row.matcher.is_finished() || row.ended ? end_mask<Device>(words)
                                                              : detail::mask_on<Device>(row.matcher.mask(), words));
      addresses_.push_back(masks_.back().data<std::uint32_t>());
    }
    const detail::storage table = detail::uploaded<const std::uint32_t*>(Device::id, addresses_);
    return detail::edited(candidates, context, detail::edits::keep_bits{table.data<const std::uint32_t*>()});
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
    bool ended = false;  ///< By another stop. What follows is padding, which the grammar does not judge.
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
      row.ended = detail::view_of(on_host).states[i].ended != 0;
      const std::span<const token_id> generated = on_host[i].generated;
      while (taken(row) < std::ssize(generated) && !row.matcher.is_finished() && !row.ended) {
        if (const token_id token = generated[taken(row)]; !is_accepted(row.matcher.accept(token))) {
          detail::fail(failure_code::invalid_argument, "constrain: row ", i, " has token ", token,
                       ", which its grammar forbids");
        }
      }
    }
  }

  /// A finished row may only end. With no end token it is left free, since a stop must end it.
  template <class Device>
  [[nodiscard]] detail::storage end_mask(index_t count) const {
    const std::span<const token_id> end_tokens = first_.index().end_tokens();
    std::vector<std::uint32_t> words(static_cast<std::size_t>(count), end_tokens.empty() ? ~0U : 0U);
    for (const token_id id : end_tokens) words[id / 32] |= 1U << static_cast<unsigned>(id % 32);
    return detail::uploaded<std::uint32_t>(Device::id, words);
  }

  grammar_matcher first_;
  std::vector<row_matcher> rows_;
  std::vector<detail::storage> masks_;
  std::vector<const std::uint32_t*> addresses_;
};

}  // namespace gradus
