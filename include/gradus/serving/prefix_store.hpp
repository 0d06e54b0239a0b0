#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/loop/resumption.hpp>
#include <gradus/generation/model/erased.hpp>
#include <gradus/kernels/portable/layers/attention.hpp>

namespace gradus::detail {

/// The caches of recent rows, the most recently used first. Only whole blocks are kept and lent, which nobody writes
/// to again, so that workers on other threads can read them.
class prefix_store {
 public:
  struct prefix {
    std::vector<token_id> tokens;
    cache_format format;
    index_t bytes;
    std::unique_ptr<erased_state> state;
  };

  struct loan {
    index_t length;
    std::unique_ptr<erased_state> state;
  };

  static constexpr index_t whole_blocks(index_t length) { return length / block_length * block_length; }

  [[nodiscard]] index_t size() const noexcept { return std::ssize(prefixes_); }

  /// A state that has read as much of `prompt` as any kept row has, if that is anything.
  template <class Device>
  std::optional<loan> borrow(const erased_model<Device>& model, std::span<const token_id> prompt, cache_format format) {
    const auto length_of = [&](const prefix& kept) {
      return kept.format == format ? whole_blocks(resumable_length(prompt, kept.tokens)) : 0;
    };
    const auto best = std::max_element(prefixes_.begin(), prefixes_.end(),
                                       [&](const prefix& a, const prefix& b) { return length_of(a) < length_of(b); });
    if (best == prefixes_.end() || length_of(*best) == 0) return std::nullopt;
    prefixes_.splice(prefixes_.begin(), prefixes_, best);
    return loan{length_of(*best), model.prefix_of(*best->state, length_of(*best))};
  }

  /// Of two rows of which one begins the other, the longer is kept.
  void add(prefix fresh);

  /// Keeps the most recent rows that fit. Blocks that rows share are counted for each, which errs on the safe side.
  void trim(index_t count, index_t bytes) noexcept;

 private:
  std::list<prefix> prefixes_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/serving/prefix_store.ipp>
#endif
