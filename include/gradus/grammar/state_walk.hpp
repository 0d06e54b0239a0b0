#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/token_trie.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Finds the tokens that a state allows by parsing each, with all its readings at once. That visits the whole
/// vocabulary, but once, where following an ambiguous grammar strand by strand visits it for each reading.
class state_walk {
 public:
  static constexpr std::size_t max_work = 1'000'000;

  state_walk(earley_parser& parser, const token_trie& trie) : parser_(parser), trie_(trie) {}

  std::vector<token_id> run(parse_state state) && {
    walk(state, token_trie::plain_root);
    walk(state, token_trie::other_root);
    return std::move(found_);
  }

 private:
  void walk(parse_state state, std::uint32_t parent) {
    const std::uint32_t first = trie_[parent].first_child;
    for (std::uint32_t child = first; child < first + trie_[parent].child_count; ++child) {
      const parse_state next = after(state, trie_.byte(child));
      if (next == earley_parser::dead) continue;
      for (const token_id id : trie_.ranked(trie_[child].first_rank, trie_[child].own_end)) found_.push_back(id);
      walk(next, child);
    }
  }

  parse_state after(parse_state state, std::uint8_t byte) {
    if (const parse_state* known = moves_.find(pair_key(state, byte))) return *known;
    const std::size_t resumed_before = parser_.resumed();
    const auto text = static_cast<char>(byte);
    const parse_state next = parser_.advance(state, std::string_view(&text, 1));
    work_ += parser_.resumed() - resumed_before + parser_.strands(next).size();
    if (work_ > max_work) {
      fail(failure_code::limit_exceeded, "grammar: too ambiguous: over ", max_work, " rules go on for one mask");
    }
    moves_.insert(pair_key(state, byte), next);
    return next;
  }

  earley_parser& parser_;
  const token_trie& trie_;
  word_map<parse_state> moves_;
  std::vector<token_id> found_;
  std::size_t work_ = 0;
};

}  // namespace gradus::detail
