#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/plain_runs.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/token_bits_pool.hpp>
#include <gradus/grammar/token_set.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

/// A node of the trie whose byte would be the first after a terminal's end.
struct terminal_exit {
  std::uint32_t node : 24;
  std::uint32_t byte : 8;
};

/// All that the rest of a terminal says about the tokens under a node, whatever follows it in the grammar.
struct terminal_mask {
  token_set inside;                         ///< The tokens that it reads whole.
  std::vector<terminal_exit> exits;         ///< In the order of their bytes.
  std::vector<std::uint32_t> crowded_ends;  ///< Nodes at which it may end, whose children are not among the exits.
};

/// Walks the vocabulary once for each state of a terminal. This is the only work that grows with the vocabulary, and
/// it is shared by every place where the terminal occurs.
class terminal_masks {
 public:
  /// Stands for both roots.
  static constexpr std::uint32_t whole_vocabulary = token_trie::plain_root;

  terminal_masks(regex_pool& pool, const token_trie& trie, token_bits_pool& bits)
      : pool_(pool), trie_(trie), bits_(bits) {}

  /// The reference lasts until `clear`.
  const terminal_mask& operator()(regex_id rest, std::uint32_t from) {
    if (const auto* known = masks_.find(pair_key(rest, from))) return **known;

    ranks_.clear();
    exits_.clear();
    crowded_ends_.clear();
    const std::uint32_t run = from == whole_vocabulary ? plain_run_limit(pool_, rest) : 0;
    if (run == 0) walk(from, rest);
    if (from == whole_vocabulary) walk(token_trie::other_root, rest);

    auto mask = std::make_unique<const terminal_mask>(terminal_mask{tokens_found(run), sorted_exits(), crowded_ends_});
    const terminal_mask& result = *mask;
    bytes_ += sizeof result + 4 * exits_.size() + result.inside.own_bytes();
    masks_.insert(pair_key(rest, from), std::move(mask));
    return result;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void clear() {
    masks_.clear();
    bytes_ = 0;
  }

 private:
  struct rank_range {
    std::uint32_t first;
    std::uint32_t end;
  };

  /// Where all the bytes on the way are of kinds that the state keeps taking, the tokens are taken unseen.
  void walk(std::uint32_t parent, regex_id state) {
    const std::uint64_t kinds = kinds_taken(trie_[parent], state);
    const auto [begin, end] = trie_.children(parent, pool_[state]);
    if ((trie_[parent].kinds_below & ~kinds) == 0) return add_ranks(trie_[parent].own_end, trie_[parent].end_rank);
    for (std::uint32_t child = begin; child < end; ++child) {
      const token_trie::node& node = trie_[child];
      if (kinds != 0 && ((kind_of_byte(trie_.byte(child)) | node.kinds_below) & ~kinds) == 0) {
        add_ranks(node.first_rank, node.end_rank);
        continue;
      }
      const regex_id rest = pool_.next(state, trie_.byte(child));
      if (rest == no_text) continue;
      add_ranks(node.first_rank, node.own_end);
      if (node.child_count == 0) continue;
      walk(child, rest);
      const bool has_all_below =
          !ranks_.empty() && ranks_.back().first <= node.own_end && ranks_.back().end == node.end_rank;
      if (pool_[rest].nullable && !has_all_below) add_exits(child);
    }
  }

  std::uint64_t kinds_taken(const token_trie::node& at, regex_id state) {
    // A run that a state takes endlessly leads to endless texts, of which finitely many may be missing.
    state = pool_.before_finite_loss(state);
    if (pool_[state].longest != unbounded || at.first_rank >= trie_.plain_count()) return 0;
    if (kinds_.find(state) == nullptr) kinds_.insert(state, endlessly_taken_kinds(pool_, state));
    const std::uint64_t kinds = *kinds_.find(state);
    return at.splits_character != 0 && (kinds & broken_character_kind) == 0 ? 0 : kinds;
  }

  void add_ranks(std::uint32_t first, std::uint32_t end) {
    if (!ranks_.empty() && ranks_.back().end == first) {
      ranks_.back().end = end;
    } else if (first != end) {
      ranks_.push_back({first, end});
    }
  }

  void add_exits(std::uint32_t index) {
    const token_trie::node& node = trie_[index];
    if (trie_.is_crowded(node)) return crowded_ends_.push_back(index);
    for (std::uint32_t exit = node.first_child; exit < node.first_child + node.child_count; ++exit) {
      exits_.push_back({.node = exit, .byte = trie_.byte(exit)});
    }
  }

  /// The ranks that were found, and the plain tokens of up to `run` characters.
  [[nodiscard]] token_set tokens_found(std::uint32_t run) {
    std::size_t count = 0;
    for (const rank_range range : ranks_) count += range.end - range.first;
    if (token_set::is_few(count, trie_.words())) {
      token_set tokens{run == 0 ? nullptr : trie_.plain_tokens(run), {}};
      tokens.few.reserve(count);
      for (const rank_range range : ranks_) {
        for (const token_id id : trie_.ranked(range.first, range.end)) tokens.few.push_back(id);
      }
      return tokens;
    }

    // With most plain tokens in, it is quicker to start from all of them and take out those between the ranges.
    const bool has_most = run == 0 && count > trie_.plain_count() / 2;
    const std::uint32_t edge = has_most ? trie_.plain_count() : 0;
    token_bits bits = *trie_.plain_tokens(has_most ? unbounded : run);
    std::uint32_t reached = 0;
    for (const rank_range range : ranks_) {
      flip_token_bits(bits, trie_.ranked(std::min(reached, edge), std::min(range.first, edge)));
      flip_token_bits(bits, trie_.ranked(std::max(range.first, edge), std::max(range.end, edge)));
      reached = range.end;
    }
    flip_token_bits(bits, trie_.ranked(std::min(reached, edge), edge));
    return {bits_.share(std::move(bits)), {}};
  }

  [[nodiscard]] std::vector<terminal_exit> sorted_exits() const {
    const auto by_byte = [](terminal_exit a, terminal_exit b) { return a.byte < b.byte; };
    if (std::is_sorted(exits_.begin(), exits_.end(), by_byte)) return exits_;
    std::array<std::uint32_t, 256> places{};
    for (const terminal_exit exit : exits_) ++places[exit.byte];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    std::vector<terminal_exit> sorted(exits_.size());
    for (const terminal_exit exit : exits_) sorted[places[exit.byte]++] = exit;
    return sorted;
  }

  regex_pool& pool_;
  const token_trie& trie_;
  token_bits_pool& bits_;
  word_map<std::unique_ptr<const terminal_mask>> masks_;
  word_map<std::uint64_t> kinds_;
  std::size_t bytes_ = 0;

  // What the current walk has found.
  std::vector<rank_range> ranks_;
  std::vector<terminal_exit> exits_;
  std::vector<std::uint32_t> crowded_ends_;
};

}  // namespace gradus::detail
