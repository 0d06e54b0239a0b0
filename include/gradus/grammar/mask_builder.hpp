#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/state_walk.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/terminal_masks.hpp>
#include <gradus/grammar/token_bits_pool.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_mask.hpp>
#include <gradus/grammar/token_set.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

/// Makes and keeps the mask of each parser state. A token is allowed if some strand reads it whole, which its terminal
/// alone decides, or if it runs over the end of that terminal into what follows. Only those few reach the parser.
class mask_builder {
 public:
  static constexpr std::size_t max_cache_bytes = std::size_t{128} << 20U;
  static constexpr std::size_t max_rereadings = 10'000;  ///< For one mask. Past these, a `state_walk` is quicker.

  mask_builder(earley_parser& parser, token_index index, token_place place, bool allows_end_tokens)
      : parser_(parser),
        pool_(parser.pool()),
        index_(std::move(index)),
        trie_(index_.trie(place)),
        terminals_(pool_, trie_, bits_),
        allows_end_tokens_(allows_end_tokens) {}

  token_mask operator()(parse_state state) {
    if (const token_mask* known = masks_.find(state)) return *known;
    if (bytes_ + terminals_.bytes() + bits_.bytes() > max_cache_bytes) {
      masks_.clear();
      terminals_.clear();
      bits_.clear();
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
      const strand placed = parser_.alike(each);
      is_changed |= std::exchange(each, placed) != placed;
      if (!pool_[each.rest].counts) continue;
      if (blurred_.find(each.rest) == nullptr)
        blurred_.insert(each.rest, count_blurrer(pool_, trie_.horizon())(each.rest));
      const regex_id alike = *blurred_.find(each.rest);
      is_changed |= std::exchange(each.rest, alike) != alike;
    }
    return is_changed ? parser_.state_of(strands_) : state;
  }

  token_mask build(parse_state state) {
    many_.clear();
    few_.clear();
    merged_.clear();
    visited_.clear();
    rereadings_ = 0;
    for_each_strand(state, [&](strand reader) { read_all(reader, terminal_masks::whole_vocabulary); });
    if (rereadings_ > max_rereadings) {
      many_.clear();
      few_ = state_walk(parser_, trie_).run(state);
    }
    if (allows_end_tokens_ && parser_.is_complete(state)) {
      few_.insert(few_.end(), index_.end_tokens().begin(), index_.end_tokens().end());
    }
    if (state != earley_parser::dead) few_.insert(few_.end(), trie_.blank_tokens().begin(), trie_.blank_tokens().end());
    token_set tokens = tokens_found();
    bytes_ += sizeof(token_mask) + sizeof tokens + tokens.own_bytes();
    return {index_.vocabulary().size(), std::move(tokens)};
  }

  token_set tokens_found() {
    sort_unique(many_);
    if (many_.size() <= 1 && token_set::is_few(few_.size(), trie_.words())) {
      return {many_.empty() ? nullptr : many_.front(), few_};
    }
    token_bits bits(trie_.words());
    token_set{nullptr, few_}.write(bits);
    for (const std::shared_ptr<const token_bits>& more : many_) {
      std::transform(bits.begin(), bits.end(), more->begin(), bits.begin(), std::bit_or());
    }
    return {bits_.share(std::move(bits)), {}};
  }

  /// How many strands differ from another only in where their rule began, which takes an ambiguous grammar.
  static std::size_t rereadings_in(std::span<const strand> sorted) {
    std::size_t count = 0;
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      count += sorted[i].rest == sorted[i - 1].rest && sorted[i].target == sorted[i - 1].target ? 1 : 0;
    }
    return count;
  }

  /// By index, because a visit may make states and so move the list.
  template <class Visit>
  void for_each_strand(parse_state state, const Visit& visit) {
    for (std::size_t left = parser_.strands(state).size(); left > 0; --left) visit(parser_.strands(state)[left - 1]);
  }

  /// Finds the tokens under a crowded node that a strand allows, from what is kept for its terminal.
  void read_all(const strand& reader, std::uint32_t from) {
    if (reader.rest == empty_text || rereadings_ > max_rereadings) return;
    const terminal_mask& terminal = terminals_(reader.rest, from);
    if (merged_.insert(pair_key(reader.rest, from))) {
      if (terminal.inside.many) many_.push_back(terminal.inside.many);
      few_.insert(few_.end(), terminal.inside.few.begin(), terminal.inside.few.end());
    }
    for (const std::uint32_t end : terminal.crowded_ends) go_on(state_at_end(reader, from, end), end);
    if (reader.captured != no_index) {
      const parse_state unaware = terminal.exits.empty() ? earley_parser::dead : parser_.after_any_capture(reader);
      for (const terminal_exit exit : terminal.exits) leave_capture(reader, unaware, from, exit);
    } else if (!terminal.exits.empty()) {
      for_each_strand(parser_.after(reader), [&](strand next) { read_exits(next, terminal.exits); });
    }
  }

  /// Each captured text makes states of its own, so the tokens that cannot repeat it go on as if there were none.
  void leave_capture(const strand& reader, parse_state unaware, std::uint32_t from, terminal_exit exit) {
    bool needs_text = unaware == earley_parser::dead;
    for_each_strand(unaware, [&](strand next) { needs_text = needs_text || may_repeat(next, exit.node); });
    if (needs_text) return go_on(state_at_end(reader, from, trie_.parent(exit.node)), trie_.parent(exit.node));
    for_each_strand(unaware, [&](strand next) { read(next, exit.node); });
  }

  /// Whether a token through a node takes another capture so far that one text more or less could matter.
  bool may_repeat(strand reader, std::uint32_t index) {
    reader.rest = pool_.next(reader.rest, trie_.byte(index));
    if (reader.rest == no_text) return false;
    const bool may_end = pool_[reader.rest].nullable;
    if (reader.captured != no_index && (may_end || !pool_[pool_.before_finite_loss(reader.rest)].is_infinite()))
      return true;
    bool found = false;
    const auto try_children = [&](strand next) {
      const auto [begin, end] = trie_.children(index, pool_[next.rest]);
      for (std::uint32_t child = begin; child < end; ++child) found = found || may_repeat(next, child);
    };
    try_children(reader);
    if (may_end && trie_[index].child_count > 0) for_each_strand(parser_.after(reader), try_children);
    return found;
  }

  /// The state after a strand that stands at the node `from` has ended at the node `end`.
  parse_state state_at_end(strand reader, std::uint32_t from, std::uint32_t end) {
    if (reader.captured != no_index) {
      for (const char byte : trie_.path_to(end).substr(trie_.path_to(from).size())) {
        parser_.capture(reader, static_cast<std::uint8_t>(byte));
      }
    }
    return parser_.after(reader);
  }

  void read_exits(const strand& reader, std::span<const terminal_exit> exits) {
    const auto first_from = [&](auto begin, unsigned byte) {
      return std::partition_point(begin, exits.end(), [byte](terminal_exit exit) { return exit.byte < byte; });
    };
    auto exit = first_from(exits.begin(), pool_[reader.rest].first);
    while (exit != exits.end() && exit->byte <= pool_[reader.rest].last) {
      if (pool_.next(reader.rest, exit->byte) == no_text) {
        exit = first_from(exit, exit->byte + 1U);
      } else {
        read(reader, (exit++)->node);
      }
    }
  }

  /// Finds the tokens under a node that a state allows from there.
  void go_on(parse_state state, std::uint32_t node) {
    // An ambiguous grammar reaches the same state at the same node in exponentially many ways.
    if (!visited_.insert(pair_key(state, node))) return;
    rereadings_ += rereadings_in(parser_.strands(state));
    if (rereadings_ > max_rereadings) return;
    const bool is_crowded = trie_.is_crowded(trie_[node]);
    for_each_strand(state, [&](strand reader) { is_crowded ? read_all(reader, node) : read_children(reader, node); });
  }

  void read_children(const strand& reader, std::uint32_t parent) {
    const auto [begin, end] = trie_.children(parent, pool_[reader.rest]);
    for (std::uint32_t child = begin; child < end; ++child) read(reader, child);
  }

  /// Lets a strand read a node's byte, and all below it.
  void read(strand reader, std::uint32_t index) {
    reader.rest = pool_.next(reader.rest, trie_.byte(index));
    if (reader.rest == no_text || rereadings_ > max_rereadings) return;
    const token_trie::node& node = trie_[index];
    for (const token_id id : trie_.ranked(node.first_rank, node.own_end)) few_.push_back(id);
    if (node.child_count == 0) return;
    parser_.capture(reader, trie_.byte(index));
    read_children(reader, index);
    if (pool_[reader.rest].nullable) go_on(parser_.after(reader), index);
  }

  earley_parser& parser_;
  regex_pool& pool_;
  token_index index_;
  const token_trie& trie_;
  token_bits_pool bits_;
  terminal_masks terminals_;
  bool allows_end_tokens_;
  word_map<token_mask> masks_;
  word_map<regex_id> blurred_;
  std::size_t bytes_ = 0;
  std::size_t rereadings_ = 0;

  // Scratch space, kept for its capacity.
  std::vector<strand> strands_;
  std::vector<std::shared_ptr<const token_bits>> many_;
  std::vector<token_id> few_;
  word_set merged_, visited_;
};

}  // namespace gradus::detail
