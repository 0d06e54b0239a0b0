#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/terminal_masks.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_mask.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

/// Makes and keeps the mask of each parser state. A token is allowed if some strand reads it whole, which its terminal
/// alone decides, or if it runs over the end of that terminal into what follows. Only those few reach the parser.
class mask_builder {
 public:
  static constexpr std::size_t max_cache_bytes = std::size_t{128} << 20U;

  mask_builder(earley_parser& parser, token_index index, bool allows_end_tokens)
      : parser_(parser),
        pool_(parser.pool()),
        index_(std::move(index)),
        trie_(index_.data_->trie),
        terminals_(pool_, trie_),
        allows_end_tokens_(allows_end_tokens) {}

  token_mask operator()(parse_state state) {
    if (const token_mask* known = masks_.find(state)) return *known;
    if (bytes_ + terminals_.bytes() > max_cache_bytes) {
      masks_.clear();
      terminals_.clear();
      bytes_ = 0;
    }
    const parse_state alike = blurred(state);
    const token_mask* known = masks_.find(alike);
    token_mask mask = known != nullptr ? *known : build(alike);
    masks_.insert(alike, mask);
    masks_.insert(state, mask);
    return mask;
  }

 private:
  parse_state blurred(parse_state state) {
    strands_.assign(parser_.strands(state).begin(), parser_.strands(state).end());
    bool is_changed = false;
    for (strand& each : strands_) {
      if (!pool_[each.rest].counts) continue;
      if (blurred_.find(each.rest) == nullptr)
        blurred_.insert(each.rest, count_blurrer(pool_, trie_.horizon())(each.rest));
      const regex_id alike = *blurred_.find(each.rest);
      is_changed |= std::exchange(each.rest, alike) != alike;
    }
    return is_changed ? parser_.state_of(strands_) : state;
  }

  token_mask build(parse_state state) {
    strands_.assign(parser_.strands(state).begin(), parser_.strands(state).end());
    few_.clear();
    visited_.clear();
    std::shared_ptr<const token_bits> many;
    const terminal_mask* terminal = nullptr;
    for (std::size_t i = 0; i < strands_.size(); ++i) {
      if (i == 0 || strands_[i].rest != strands_[i - 1].rest) {
        terminal = &terminals_(strands_[i].rest);
        unite(many, terminal->inside.many);
        few_.insert(few_.end(), terminal->inside.few.begin(), terminal->inside.few.end());
      }
      if (!terminal->exits.empty()) cross(strands_[i], terminal->exits);
    }
    if (allows_end_tokens_ && parser_.is_complete(state)) {
      few_.insert(few_.end(), index_.end_tokens().begin(), index_.end_tokens().end());
    }
    token_set tokens = make_token_set(std::move(many), few_, trie_.words());
    bytes_ += 128 + 4 * (tokens.few.size() + (tokens.many.use_count() == 1 ? trie_.words() : 0));
    return {index_.vocabulary().size(), std::move(tokens)};
  }

  static void unite(std::shared_ptr<const token_bits>& into, const std::shared_ptr<const token_bits>& more) {
    if (!into || !more || into == more) {
      if (more) into = more;
      return;
    }
    token_bits bits = *into;
    for (std::size_t i = 0; i < bits.size(); ++i) bits[i] |= (*more)[i];
    into = std::make_shared<const token_bits>(std::move(bits));
  }

  /// Finds the tokens that leave a strand's terminal at one of its exits.
  void cross(const strand& from, std::span<const terminal_exit> exits) {
    if (from.captured != no_index) {
      for (const terminal_exit exit : exits) {
        strand ended = from;
        for (const char byte : trie_.path_to(exit.node)) parser_.capture(ended, static_cast<std::uint8_t>(byte));
        enter(parser_.after(ended), exit.node);
      }
      return;
    }
    const parse_state following = parser_.after(from);
    for (std::size_t i = 0; i < parser_.strands(following).size(); ++i) {
      const strand next = parser_.strands(following)[i];
      const auto first_from = [&](auto begin, unsigned byte) {
        return std::partition_point(begin, exits.end(), [byte](terminal_exit exit) { return exit.byte < byte; });
      };
      auto exit = first_from(exits.begin(), pool_[next.rest].first);
      while (exit != exits.end() && exit->byte <= pool_[next.rest].last) {
        if (pool_.next(next.rest, exit->byte) == no_text) {
          exit = first_from(exit, exit->byte + 1U);
        } else {
          read(next, (exit++)->node);
        }
      }
    }
  }

  void enter(parse_state state, std::uint32_t node) {
    for (std::size_t i = 0; i < parser_.strands(state).size(); ++i) read(parser_.strands(state)[i], node);
  }

  /// Lets a strand read a node's byte, and all below it.
  void read(strand reader, std::uint32_t index) {
    const token_trie::node& node = trie_[index];
    reader.rest = pool_.next(reader.rest, node.byte);
    if (reader.rest == no_text) return;
    trie_.collect(node, few_);
    if (node.child_count == 0) return;

    parser_.capture(reader, node.byte);
    read_children(reader, index);
    if (!pool_[reader.rest].nullable) return;
    // An ambiguous grammar reaches the same state at the same node in exponentially many ways.
    const parse_state following = parser_.after(reader);
    if (!visited_.insert(pair_key(following, index))) return;
    for (std::size_t i = 0; i < parser_.strands(following).size(); ++i) {
      read_children(parser_.strands(following)[i], index);
    }
  }

  void read_children(strand reader, std::uint32_t parent) {
    const auto [begin, end] = trie_.children(parent, pool_[reader.rest].first, pool_[reader.rest].last);
    for (std::uint32_t child = begin; child < end; ++child) read(reader, child);
  }

  earley_parser& parser_;
  regex_pool& pool_;
  token_index index_;
  const token_trie& trie_;
  terminal_masks terminals_;
  bool allows_end_tokens_;
  word_map<token_mask> masks_;
  word_map<regex_id> blurred_;
  std::size_t bytes_ = 0;

  // Scratch space, kept for its capacity.
  std::vector<strand> strands_;
  std::vector<token_id> few_;
  word_set visited_;
};

}  // namespace gradus::detail
