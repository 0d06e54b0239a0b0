#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/token_mask.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

/// A node of the trie whose byte would be the first after a terminal's end. Ordered by that byte.
struct terminal_exit {
  std::uint32_t node : 24;
  std::uint32_t byte : 8;
};

/// All that the rest of a terminal says about the vocabulary, whatever follows it in the grammar.
struct terminal_mask {
  token_set inside;  ///< The tokens that it reads whole.
  std::vector<terminal_exit> exits;
};

/// Makes a set of `many` and `few`, moving the few among the many once they are no longer cheaper to copy.
inline token_set make_token_set(std::shared_ptr<const token_bits> many, const std::vector<token_id>& few,
                                std::size_t words) {
  if (few.size() <= words / 8) return {std::move(many), few};
  token_bits bits = many ? *many : token_bits(words);
  for (const token_id id : few) set_token_bit(bits, id);
  return {std::make_shared<const token_bits>(std::move(bits)), {}};
}

/// Walks the vocabulary once for each state of a terminal. This is the only work that grows with the vocabulary, and
/// it is shared by every place where the terminal occurs.
class terminal_masks {
 public:
  terminal_masks(regex_pool& pool, const token_trie& trie) : pool_(pool), trie_(trie) {}

  /// The reference lasts until the next call.
  const terminal_mask& operator()(regex_id rest) {
    if (const terminal_mask* known = masks_.find(rest)) return *known;

    tokens_.clear();
    exits_.clear();
    const std::uint32_t run = plain_run_limit(pool_, rest);
    if (run == 0) walk(token_trie::plain_root, rest);
    walk(token_trie::other_root, rest);

    terminal_mask mask{make_token_set(run == 0 ? nullptr : trie_.plain_tokens(run), tokens_, trie_.words()),
                       sorted_exits()};
    bytes_ += sizeof mask + 4 * (std::min(tokens_.size() * 8, trie_.words()) + exits_.size());
    masks_.insert(rest, std::move(mask));
    return *masks_.find(rest);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void clear() {
    masks_.clear();
    bytes_ = 0;
  }

 private:
  void walk(std::uint32_t parent, regex_id state) {
    const auto [begin, end] = trie_.children(parent, pool_[state].first, pool_[state].last);
    for (std::uint32_t child = begin; child < end; ++child) {
      const token_trie::node& node = trie_[child];
      const regex_id rest = pool_.next(state, node.byte);
      if (rest == no_text) continue;
      trie_.collect(node, tokens_);
      if (node.child_count == 0) continue;
      if (pool_[rest].nullable) {
        for (std::uint32_t exit = node.first_child; exit < node.first_child + node.child_count; ++exit) {
          exits_.push_back({.node = exit, .byte = trie_[exit].byte});
        }
      }
      walk(child, rest);
    }
  }

  [[nodiscard]] std::vector<terminal_exit> sorted_exits() const {
    if (exits_.size() <= 1) return exits_;
    std::array<std::uint32_t, 256> places{};
    for (const terminal_exit exit : exits_) ++places[exit.byte];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    std::vector<terminal_exit> sorted(exits_.size());
    for (const terminal_exit exit : exits_) sorted[places[exit.byte]++] = exit;
    return sorted;
  }

  regex_pool& pool_;
  const token_trie& trie_;
  word_map<terminal_mask> masks_;
  std::size_t bytes_ = 0;
  std::vector<token_id> tokens_;
  std::vector<terminal_exit> exits_;
};

}  // namespace gradus::detail
