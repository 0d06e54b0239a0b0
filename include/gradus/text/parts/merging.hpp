#pragma once

// The loop of byte-pair encoding: merge the adjacent pair of lowest rank, the leftmost of equals, until none is left.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/text/basics/tables.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

/// What two adjacent symbols become. The default is a pair that does not merge.
struct merge_rule {
  static constexpr std::int32_t never = std::numeric_limits<std::int32_t>::max();

  std::int32_t rank = never;
  token_id result = no_token;
};

/// Positions in the order of (rank, position). Unlike a heap, it takes linear time on a run of one character.
class merge_queue {
 public:
  struct entry {
    std::int32_t rank;
    std::uint32_t position;
  };

  void push(entry added) {
    bucket& target = buckets_[added.rank];
    target.positions.push_back(added.position);
    target.sorted = false;
  }

  std::optional<entry> pop() {
    if (buckets_.empty()) return std::nullopt;
    auto& [rank, lowest] = *buckets_.begin();
    // A merge only leads to longer tokens, so a bucket gains nothing while it is emptied, and is sorted once.
    if (!std::exchange(lowest.sorted, true) && !std::is_sorted(lowest.positions.begin(), lowest.positions.end())) {
      std::sort(lowest.positions.begin() + lowest.taken, lowest.positions.end());
    }
    const entry next{rank, lowest.positions[lowest.taken]};
    if (++lowest.taken == lowest.positions.size()) buckets_.erase(buckets_.begin());
    return next;
  }

 private:
  struct bucket {
    std::vector<std::uint32_t> positions;
    std::uint32_t taken = 0;
    bool sorted = false;
  };

  std::map<std::int32_t, bucket> buckets_;
};

/// The symbols of one word, as a list that is linked within an array. Its memory is reused from word to word.
class symbol_chain {
 public:
  /// Two adjacent symbols, which were added as the symbols from `begin` up to `end`.
  struct pair {
    token_id left, right;
    std::uint32_t begin, end;
  };

  [[nodiscard]] bool empty() const { return symbols_.empty(); }
  [[nodiscard]] token_id back() const { return symbols_.back().id; }

  void reserve(std::size_t count) { symbols_.reserve(count); }
  void push_back(token_id id) { symbols_.push_back({id, size() - 1, size() + 1, {}}); }

  /// Merges by `rule_of(pair)`, and moves the result to the end of `ids`.
  template <class Rules>
  void merge_into(std::vector<token_id>& ids, Rules rule_of) {
    constexpr std::uint32_t longest_scanned = 96;
    const auto rate = [&](std::uint32_t at) {
      symbol& left = symbols_[at];
      left.with_next = {};
      if (left.next == size()) return;
      const symbol& right = symbols_[left.next];
      left.with_next = rule_of(pair{left.id, right.id, at, right.next});
    };
    if (size() <= longest_scanned) {
      merge_by_scanning(rate);
    } else {
      merge_by_queue(rate);
    }
    for (std::uint32_t at = 0; at < size(); at = symbols_[at].next) ids.push_back(symbols_[at].id);
    symbols_.clear();
  }

 private:
  struct symbol {
    token_id id;
    std::uint32_t previous, next;
    merge_rule with_next;
  };

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(symbols_.size()); }

  /// Quadratic, but the faster way for a word of usual length.
  template <class Rater>
  void merge_by_scanning(Rater rate) {
    for (std::uint32_t at = 0; at < size(); ++at) rate(at);
    while (true) {
      merge_queue::entry best{merge_rule::never, 0};
      for (std::uint32_t at = 0; at < size(); ++at) {
        if (symbols_[at].with_next.rank < best.rank) best = {symbols_[at].with_next.rank, at};
      }
      if (best.rank == merge_rule::never) return;
      merge_at(best.position, rate);
    }
  }

  template <class Rater>
  void merge_by_queue(Rater rate) {
    merge_queue queue;
    const auto rate_and_queue = [&](std::uint32_t at) {
      rate(at);
      if (symbols_[at].with_next.rank != merge_rule::never) queue.push({symbols_[at].with_next.rank, at});
    };
    for (std::uint32_t at = 0; at < size(); ++at) rate_and_queue(at);
    while (const auto next = queue.pop()) {
      const bool still_holds = symbols_[next->position].with_next.rank == next->rank;
      if (still_holds) merge_at(next->position, rate_and_queue);
    }
  }

  template <class Rater>
  void merge_at(std::uint32_t at, Rater rate) {
    symbol& left = symbols_[at];
    symbol& right = symbols_[left.next];
    left.id = left.with_next.result;
    left.next = right.next;
    right.with_next = {};
    if (left.next < size()) symbols_[left.next].previous = at;
    if (at > 0) rate(left.previous);
    rate(at);
  }

  std::vector<symbol> symbols_;
};

}  // namespace gradus::detail::tokenizing
