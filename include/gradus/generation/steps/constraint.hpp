#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/steps/restrictions.hpp>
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

/// The first few of some bytes, as a message names them.
inline std::string byte_names(std::string_view bytes) {
  constexpr std::size_t most = 8;
  constexpr std::string_view hex = "0123456789ABCDEF";
  std::string names;
  for (const char c : bytes.substr(0, most)) {
    const auto byte = static_cast<unsigned char>(c);
    names += names.empty() ? "" : ", ";
    names += byte >= ' ' && byte <= '~' ? concat('`', c, '`') : concat("0x", hex[byte / 16], hex[byte % 16]);
  }
  return bytes.size() > most ? names + ", ..." : names;
}

/// What a pipeline knows of a call, and its constraint cannot see in the rows.
struct constrained_call {
  bool forces_start_mark = false;          ///< The first token is a special one that another step forces.
  std::optional<length_limit> forced_end;  ///< With the last token that this allows, a complete text must end.
  std::optional<bool> searches_beams;
};

}  // namespace detail

/// Holds each row's generated tokens to a grammar. As a processor it masks the tokens that would break the grammar, and
/// all scores past the tokenizer's size. As a stop it ends the rows whose text is finished, which an eager grammar's
/// is without an end token. It follows the context by itself, so a loop need only pass on `reorder` and `truncate`.
///
/// A complete text ends if the steps before, such as a minimum length, have banned all that the grammar allows.
class constrain : public detail::link_tag, public detail::stop_tag {
 public:
  /// From a matcher, where it stands. Copies of one matcher share their masks, between threads too.
  /// \throws unsupported if every text of the grammar needs a byte that no token holds.
  explicit constrain(grammar_matcher matcher) : constrain(std::move(matcher), {}) {}

  /// Begins a text for each row.
  template <class Device>
  void start(const sequences<Device>& context) {
    rows_.clear();
    const auto& on_host = detail::host_rows(context);
    for (index_t row = 0; row < context.size(); ++row) {
      const sequence_view text = on_host[row];
      const std::span<const token_id> before = text.tokens.first(text.tokens.size() - text.generated.size());
      rows_.push_back({first_.following(before), std::ssize(before) + unjudged()});
    }
  }

  /// Masks the tokens that would break the grammar.
  /// \throws invalid_scores if no token fits, unless the row may be a beam, which just drops out.
  /// \throws invalid_argument if a row has a token that the grammar forbids.
  /// \throws shape_mismatch if there are fewer scores than tokens.
  template <class Device>
  scores<Device> operator()(const sequences<Device>& context, const detail::scores_on<Device>& candidates) {
    detail::check_score_count(candidates.vocab_size(), first_.index().vocabulary().size());
    follow(context);
    const index_t words = detail::divide_up(candidates.vocab_size(), 32);
    masks_.clear();
    addresses_.clear();
    for (index_t i = 0; i < context.size(); ++i) {
      const row_matcher& row = rows_[i];
      if (context.generated_count(i) < unjudged()) {
        masks_.push_back(mask_of<Device>({}, words));
      } else if (row.matcher.is_finished() || row.ended ||
                 must_end(row, context.length(i), context.generated_count(i))) {
        masks_.push_back(mask_of<Device>(end_tokens(), words));
      } else {
        const token_mask mask = row.matcher.mask();
        if (mask.empty() && !may_be_dropped(context, i)) refuse_dead_end(row.matcher);
        masks_.push_back(detail::mask_on<Device>(mask, words));
      }
      addresses_.push_back(masks_.back().data<std::uint32_t>());
    }
    const detail::storage table = detail::uploaded<const std::uint32_t*>(Device::id, addresses_);
    const detail::storage ends = detail::uploaded<token_id>(Device::id, end_tokens());
    return detail::edited(candidates, context,
                          detail::edits::keep_bits{table.data<const std::uint32_t*>(),
                                                   {ends.data<token_id>(), std::ssize(end_tokens())}});
  }

  /// Whether each row's text is finished.
  /// \throws invalid_argument if a row has a token that the grammar forbids.
  template <class Device>
  per_batch<bool, Device> operator()(const sequences<Device>& context) {
    follow(context);
    auto [finished, out] = detail::uninitialised<per_batch<bool, cpu>>({context.size()});
    for (const row_matcher& row : rows_) *out++ = row.matcher.is_finished();
    return to<Device>(finished);
  }

  /// Row i goes on from where row `parents[i]` stood.
  /// \throws out_of_range if a parent is not a row.
  void reorder(std::span<const index_t> parents) { detail::reorder_rows("constrain", rows_, parents); }

  /// Forgets each row's tokens past its length.
  void truncate(std::span<const index_t> lengths) {
    detail::require_one_per_row("constrain", lengths.size(), std::ssize(rows_));
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (const index_t surplus = taken(rows_[i]) - std::max<index_t>(0, lengths[i] - rows_[i].start); surplus > 0) {
        rows_[i].matcher.rollback(static_cast<std::size_t>(surplus));
      }
    }
  }

 private:
  friend detail::access;

  struct row_matcher {
    grammar_matcher matcher;
    index_t start;       ///< The position of the first token that the grammar judges.
    bool ended = false;  ///< By another stop. What follows is padding, which the grammar does not judge.
  };

  constrain(grammar_matcher matcher, const detail::constrained_call& call) : first_(std::move(matcher)), call_(call) {
    // A caller who gave some bytes may have given just those that no token holds.
    if (const std::string missing = first_.steps() == 0 ? first_.missing_bytes() : ""; !missing.empty()) {
      detail::fail(failure_code::unsupported, "grammar: no text of it can be written, because no token holds ",
                   missing.size() == 1 ? "the byte " : "the bytes ", detail::byte_names(missing));
    }
  }

  [[nodiscard]] std::span<const token_id> end_tokens() const { return first_.index().end_tokens(); }

  /// How many generated tokens come before those of the grammar.
  [[nodiscard]] index_t unjudged() const { return call_.forces_start_mark ? 1 : 0; }

  [[nodiscard]] bool must_end(const row_matcher& row, index_t length, index_t generated) const {
    return call_.forced_end && row.matcher.is_complete() && !end_tokens().empty() &&
           (call_.forced_end->includes_prompt ? length : generated) + 1 == call_.forced_end->count;
  }

  /// A beam that is stuck just drops out. Where the strategy is unknown, any row that shares its prompt may be one.
  template <class Device>
  [[nodiscard]] bool may_be_dropped(const sequences<Device>& context, index_t row) const {
    if (call_.searches_beams) return *call_.searches_beams;
    const auto& on_host = detail::host_rows(context);
    for (index_t other = 0; other < context.size(); ++other) {
      if (other != row && on_host[other].prompt_index == on_host[row].prompt_index) return true;
    }
    return false;
  }

  [[noreturn]] static void refuse_dead_end(const grammar_matcher& matcher) {
    std::string needed;
    for (int byte = 0; byte < 256; ++byte) {
      const std::string next(1, static_cast<char>(byte));
      if (is_accepted(grammar_matcher(matcher).accept_bytes(next))) needed += next;
    }
    detail::fail(failure_code::invalid_scores, "grammar: after ", matcher.steps(),
                 " tokens, no token fits: the text must go on with ",
                 needed.size() == 1 ? "the byte " : "one of the bytes ", detail::byte_names(needed));
  }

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
      while (unjudged() + taken(row) < std::ssize(generated) && !row.matcher.is_finished() && !row.ended) {
        if (const token_id token = generated[unjudged() + taken(row)]; !is_accepted(row.matcher.accept(token))) {
          detail::fail(failure_code::invalid_argument, "constrain: row ", i, " has token ", token,
                       ", which its grammar forbids");
        }
      }
    }
  }

  /// No ids leave the row free: another step forces its token, or with no end token a stop must end it.
  template <class Device>
  [[nodiscard]] static detail::storage mask_of(std::span<const token_id> ids, index_t count) {
    std::vector<std::uint32_t> words(static_cast<std::size_t>(count), ids.empty() ? ~0U : 0U);
    for (const token_id id : ids) words[id / 32] |= 1U << static_cast<unsigned>(id % 32);
    return detail::uploaded<std::uint32_t>(Device::id, words);
  }

  grammar_matcher first_;
  detail::constrained_call call_;
  std::vector<row_matcher> rows_;
  std::vector<detail::storage> masks_;
  std::vector<const std::uint32_t*> addresses_;
};

}  // namespace gradus
