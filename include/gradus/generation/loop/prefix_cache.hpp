#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/erased.hpp>

namespace gradus::detail {

/// What a model has read of one row.
template <class Device>
struct prefix {
  std::vector<token_id> tokens;
  cache_format format;
  index_t bytes;
  std::unique_ptr<held_state<Device>> state;
};

/// The states of recent rows, the most recently used first, so that a prompt is read only from where it departs from
/// them all. A copy starts empty, since a state need not be copyable.
template <class Device>
class prefix_cache {
 public:
  using loan = state_prefix<Device>;

  /// Only multiples of `granule` tokens are lent.
  prefix_cache() = default;
  explicit prefix_cache(index_t granule) : granule_(granule) {}
  prefix_cache(const prefix_cache& other) : granule_(other.granule_) {}
  prefix_cache(prefix_cache&&) noexcept = default;
  prefix_cache& operator=(prefix_cache other) noexcept {
    granule_ = other.granule_;
    prefixes_.swap(other.prefixes_);
    return *this;
  }
  ~prefix_cache() = default;

  [[nodiscard]] index_t size() const noexcept { return std::ssize(prefixes_); }

  /// A state that has read as much of `prompt` as any kept row has. The last token is left, for its logits.
  loan borrow(std::span<const token_id> prompt, cache_format format) {
    index_t most = 0;
    auto best = prefixes_.end();
    for (auto kept = prefixes_.begin(); kept != prefixes_.end(); ++kept) {
      const index_t common =
          std::mismatch(prompt.begin(), prompt.end() - 1, kept->tokens.begin(), kept->tokens.end()).first -
          prompt.begin();
      if (kept->format != format || common / granule_ * granule_ <= most) continue;
      most = common / granule_ * granule_;
      best = kept;
    }
    if (most == 0) return {};
    prefixes_.splice(prefixes_.begin(), prefixes_, best);
    return best->state->prefix(most);
  }

  /// Of two rows of which one begins the other, the longer is kept.
  void add(prefix<Device> fresh) {
    const auto begins = [](const prefix<Device>& part, const prefix<Device>& whole) {
      return part.format == whole.format && part.tokens.size() <= whole.tokens.size() &&
             std::equal(part.tokens.begin(), part.tokens.end(), whole.tokens.begin());
    };
    if (std::any_of(prefixes_.begin(), prefixes_.end(), [&](const auto& kept) { return begins(fresh, kept); })) return;
    std::erase_if(prefixes_, [&](const auto& kept) { return begins(kept, fresh); });
    prefixes_.push_front(std::move(fresh));
  }

  /// Keeps the most recent rows that fit. Blocks that rows share are counted for each, which errs on the safe side.
  void trim(index_t count, index_t bytes = no_limit) noexcept {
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
  index_t granule_ = 1;
  std::list<prefix<Device>> prefixes_;
};

}  // namespace gradus::detail
