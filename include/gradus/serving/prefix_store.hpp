#pragma once

#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/loop/resumption.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

/// The caches of recent rows, the most recently used first. Only whole blocks are kept and lent, which nobody writes
/// to again, so that workers on other threads can read them.
template <class State>
class prefix_store {
 public:
  struct prefix {
    std::vector<token_id> tokens;
    cache_format format;
    index_t bytes;
    State state;
  };

  struct loan {
    index_t length;
    State state;
  };

  static constexpr index_t whole_blocks(index_t length) { return length / block_length * block_length; }

  [[nodiscard]] index_t size() const noexcept { return std::ssize(prefixes_); }

  /// A state that has read as much of `prompt` as any kept row has, if that is anything.
  std::optional<loan> borrow(std::span<const token_id> prompt, cache_format format) {
    const auto length_of = [&](const prefix& kept) {
      return kept.format == format ? whole_blocks(resumable_length(prompt, kept.tokens)) : 0;
    };
    const auto best = std::max_element(prefixes_.begin(), prefixes_.end(),
                                       [&](const prefix& a, const prefix& b) { return length_of(a) < length_of(b); });
    if (best == prefixes_.end() || length_of(*best) == 0) return std::nullopt;
    prefixes_.splice(prefixes_.begin(), prefixes_, best);
    loan result{length_of(*best), best->state.fork()};
    result.state.truncate(std::array{result.length});
    return result;
  }

  /// Of two rows of which one begins the other, the longer is kept.
  void add(prefix fresh) {
    const auto begins = [](const prefix& part, const prefix& whole) {
      return part.format == whole.format && part.tokens.size() <= whole.tokens.size() &&
             std::equal(part.tokens.begin(), part.tokens.end(), whole.tokens.begin());
    };
    if (std::any_of(prefixes_.begin(), prefixes_.end(), [&](const prefix& kept) { return begins(fresh, kept); }))
      return;
    prefixes_.remove_if([&](const prefix& kept) { return begins(kept, fresh); });
    prefixes_.push_front(std::move(fresh));
  }

  /// Keeps the most recent rows that fit. Blocks that rows share are counted for each, which errs on the safe side.
  void trim(index_t count, index_t bytes) noexcept {
    for (auto kept = prefixes_.begin(); kept != prefixes_.end();) {
      if (count > 0 && kept->bytes <= bytes) {
        --count;
        bytes -= kept++->bytes;
      } else {
        kept = prefixes_.erase(kept);
      }
    }
  }

 private:
  std::list<prefix> prefixes_;
};

}  // namespace gradus::detail
