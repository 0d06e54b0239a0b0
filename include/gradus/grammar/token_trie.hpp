#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/regex/character_set.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail {

/// Bit `id % 32` of word `id / 32` stands for a token.
using token_bits = std::vector<std::uint32_t>;

inline void set_token_bit(std::span<std::uint32_t> words, token_id id) {
  words[static_cast<std::size_t>(id) / 32] |= 1U << static_cast<unsigned>(id) % 32;
}

/// The tokens that stand for text, in two tries: one of those that hold only plain characters, and a far smaller one
/// of the others. For the first, the answer to "any text up to n characters" is ready.
class token_trie {
 public:
  static constexpr std::size_t max_token_bytes = 2048;
  static constexpr std::size_t max_nodes = std::size_t{1} << 24U;
  static constexpr std::uint32_t plain_root = 0;
  static constexpr std::uint32_t other_root = 1;

  /// A node's children lie side by side in the order of their bytes.
  struct node {
    std::uint32_t first_child = 0;
    token_id token = -1;
    std::uint16_t child_count = 0;
    std::uint8_t byte = 0;
    bool has_twins = false;  ///< More tokens have the same bytes.
  };

  token_trie(const vocabulary& tokens, std::span<const token_id> left_out)
      : words_((tokens.size() + 31) / 32), nodes_(2), parents_(2), twins_(tokens.size(), -1) {
    std::vector<entry> plain;
    std::vector<entry> others;
    std::vector<std::vector<token_id>> by_length(1);
    for (token_id id = 0; std::cmp_less(id, tokens.size()); ++id) {
      const std::string_view text = tokens[id];
      if (text.empty() || tokens.is_special(id) || std::count(left_out.begin(), left_out.end(), id) > 0) continue;
      if (text.size() > max_token_bytes) {
        fail(failure_code::limit_exceeded, "token_index: token ", id, " is longer than ", max_token_bytes, " bytes");
      }
      const auto length =
          static_cast<std::uint32_t>(text.size() - std::count_if(text.begin(), text.end(), continues_character));
      horizon_ = {std::max(horizon_.bytes, size32(text) + 1), std::max(horizon_.characters, length + 1)};
      if (is_plain(text)) {
        plain.emplace_back(text, id);
        by_length.resize(std::max<std::size_t>(by_length.size(), length + 1));
        by_length[length].push_back(id);
      } else {
        others.emplace_back(text, id);
      }
    }
    std::sort(plain.begin(), plain.end());
    std::sort(others.begin(), others.end());
    fill(other_root, others, 0);
    fill(plain_root, plain, 0);

    token_bits bits(words_);
    for (const std::vector<token_id>& ids : by_length) {
      for (const token_id id : ids) set_token_bit(bits, id);
      const bool is_unchanged = ids.empty() && !plain_runs_.empty();
      plain_runs_.push_back(is_unchanged ? plain_runs_.back() : std::make_shared<const token_bits>(bits));
    }
  }

  const node& operator[](std::uint32_t index) const { return nodes_[index]; }
  [[nodiscard]] std::size_t words() const { return words_; }
  [[nodiscard]] token_horizon horizon() const { return horizon_; }

  /// The plain tokens of at most `length` characters.
  [[nodiscard]] const std::shared_ptr<const token_bits>& plain_tokens(std::uint32_t length) const {
    return plain_runs_[std::min<std::size_t>(length, plain_runs_.size() - 1)];
  }

  /// The half-open range of a node's children whose bytes lie from `first` to `last`.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> children(std::uint32_t parent, std::uint8_t first = 0,
                                                                 std::uint8_t last = 255) const {
    std::uint32_t begin = nodes_[parent].first_child;
    const std::uint32_t limit = begin + nodes_[parent].child_count;
    for (std::uint32_t count = limit - begin; count > 4; count -= count / 2) {
      begin += nodes_[begin + count / 2].byte < first ? count / 2 : 0;
    }
    while (begin < limit && nodes_[begin].byte < first) ++begin;
    std::uint32_t end = begin;
    while (end < limit && nodes_[end].byte <= last) ++end;
    return {begin, end};
  }

  /// Appends the tokens that end at a node.
  void collect(const node& at, std::vector<token_id>& tokens) const {
    for (token_id id = at.token; id >= 0; id = at.has_twins ? twins_[static_cast<std::size_t>(id)] : -1) {
      tokens.push_back(id);
    }
  }

  /// The bytes on the way to a node, without its own.
  [[nodiscard]] std::string path_to(std::uint32_t index) const {
    std::string path;
    for (index = parents_[index]; index > other_root; index = parents_[index]) {
      path += static_cast<char>(nodes_[index].byte);
    }
    return {path.rbegin(), path.rend()};
  }

 private:
  using entry = std::pair<std::string_view, token_id>;

  static bool is_plain(std::string_view text) {
    while (!text.empty()) {
      const std::optional<char32_t> c = take_character(text);
      if (!c || !plain_characters().contains(*c)) return false;
    }
    return true;
  }

  /// `sorted` holds the tokens that pass through a node at `depth`.
  void fill(std::uint32_t index, std::span<const entry> sorted, std::size_t depth) {
    for (; !sorted.empty() && sorted.front().first.size() == depth; sorted = sorted.subspan(1)) {
      const token_id id = sorted.front().second;
      nodes_[index].has_twins = nodes_[index].token >= 0;
      twins_[static_cast<std::size_t>(id)] = std::exchange(nodes_[index].token, id);
    }
    const auto take_group = [depth](std::span<const entry>& rest) {
      const auto is_alike = [&](const entry& other) { return other.first[depth] == rest.front().first[depth]; };
      const std::span<const entry> group(rest.begin(), std::partition_point(rest.begin(), rest.end(), is_alike));
      rest = rest.subspan(group.size());
      return group;
    };
    std::uint32_t child = nodes_[index].first_child = size32(nodes_);
    for (std::span<const entry> rest = sorted; !rest.empty(); ++nodes_[index].child_count) {
      nodes_.push_back({.byte = static_cast<std::uint8_t>(take_group(rest).front().first[depth])});
      parents_.push_back(index);
    }
    if (nodes_.size() > max_nodes) {
      fail(failure_code::limit_exceeded, "token_index: the tokens have more than ", max_nodes, " different prefixes");
    }
    while (!sorted.empty()) fill(child++, take_group(sorted), depth + 1);
  }

  std::size_t words_;
  std::vector<node> nodes_;
  std::vector<std::uint32_t> parents_;
  std::vector<token_id> twins_;
  std::vector<std::shared_ptr<const token_bits>> plain_runs_;
  token_horizon horizon_;
};

}  // namespace gradus::detail
