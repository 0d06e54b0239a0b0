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
#include <gradus/grammar/regex/plain_runs.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail {

/// Bit `id % 32` of word `id / 32` stands for a token.
using token_bits = std::vector<std::uint32_t>;

inline void flip_token_bits(token_bits& words, std::span<const token_id> ids) {
  for (const token_id id : ids) words[static_cast<std::size_t>(id) / 32] ^= 1U << static_cast<unsigned>(id) % 32;
}

/// The tokens that stand for text, in two tries: one of those that hold only plain characters, and a far smaller one
/// of the others. For the first, the answer to "any text up to n characters" is ready.
///
/// Tokens are ranked in the order of a walk, plain ones first, so that those under a node are a range of ranks.
class token_trie {
 public:
  static constexpr std::size_t max_nodes = std::size_t{1} << 24U;
  static constexpr std::uint32_t plain_root = 0;
  static constexpr std::uint32_t other_root = 1;

  /// A node's children lie side by side in the order of their bytes.
  struct node {
    std::uint64_t kinds_below : 48 = 0;  ///< Of the bytes on the way to the tokens under it.
    std::uint64_t child_count : 15 = 0;
    std::uint64_t splits_character : 1 = 0;
    std::uint32_t first_child = 0;
    std::uint32_t first_rank = 0;
    std::uint32_t own_end = 0;  ///< The ranks up to here end at this node. Several tokens may have the same bytes.
    std::uint32_t end_rank = 0;
  };

  /// `spellings` has the bytes of `tokens` at some place in a text.
  token_trie(const vocabulary& spellings, const vocabulary& tokens, std::span<const token_id> left_out)
      : words_((tokens.size() + 31) / 32), nodes_(2), bytes_(2), parents_(2) {
    std::vector<entry> plain;
    std::vector<entry> others;
    std::vector<std::vector<token_id>> by_length(1);
    for (token_id id = 0; std::cmp_less(id, tokens.size()); ++id) {
      if (tokens[id].empty() || tokens.is_special(id) || std::count(left_out.begin(), left_out.end(), id) > 0) continue;
      const std::string_view text = spellings[id];
      if (text.empty()) {
        blank_.push_back(id);
        continue;
      }
      if (text.size() > max_token_bytes) {
        fail(failure_code::limit_exceeded, "token_index: token ", id, " is longer than ", max_token_bytes, " bytes");
      }
      const std::uint32_t length = character_count(text);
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
    fill(plain_root, plain, 0);
    fill(other_root, others, 0);

    token_bits bits(words_);
    for (const std::vector<token_id>& ids : by_length) {
      flip_token_bits(bits, ids);
      const bool is_unchanged = ids.empty() && !plain_runs_.empty();
      plain_runs_.push_back(is_unchanged ? plain_runs_.back() : std::make_shared<const token_bits>(bits));
    }
  }

  const node& operator[](std::uint32_t index) const { return nodes_[index]; }
  [[nodiscard]] std::uint8_t byte(std::uint32_t index) const { return bytes_[index]; }
  [[nodiscard]] std::size_t words() const { return words_; }
  [[nodiscard]] token_horizon horizon() const { return horizon_; }

  [[nodiscard]] std::span<const token_id> ranked(std::uint32_t first, std::uint32_t end) const {
    return std::span(ranked_).subspan(first, end - first);
  }

  /// The tokens that have no bytes at this place, such as a lone word-start mark. They are in neither trie.
  [[nodiscard]] std::span<const token_id> blank_tokens() const { return blank_; }

  /// The bytes that some token holds.
  [[nodiscard]] byte_set alphabet() const {
    byte_set held;
    for (std::size_t index = other_root + 1; index < bytes_.size(); ++index) held.set(bytes_[index]);
    return held;
  }

  [[nodiscard]] std::uint32_t plain_count() const { return nodes_[plain_root].end_rank; }

  /// Whether so many tokens lie under a node that what is found there is worth keeping. A space is the usual case.
  [[nodiscard]] bool is_crowded(const node& at) const { return at.end_rank - at.own_end > ranked_.size() / 32; }

  /// The plain tokens of at most `length` characters.
  [[nodiscard]] const std::shared_ptr<const token_bits>& plain_tokens(std::uint32_t length) const {
    return plain_runs_[std::min<std::size_t>(length, plain_runs_.size() - 1)];
  }

  /// The half-open range of a node's children whose bytes may start a text of `state`.
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> children(std::uint32_t parent, const regex_node& state) const {
    std::uint32_t begin = nodes_[parent].first_child;
    const std::uint32_t limit = begin + static_cast<std::uint32_t>(nodes_[parent].child_count);
    for (std::uint32_t count = limit - begin; count > 4; count -= count / 2) {
      begin += bytes_[begin + count / 2] < state.first ? count / 2 : 0;
    }
    while (begin < limit && bytes_[begin] < state.first) ++begin;
    std::uint32_t end = begin;
    while (end < limit && bytes_[end] <= state.last) ++end;
    return {begin, end};
  }

  [[nodiscard]] std::uint32_t parent(std::uint32_t index) const { return parents_[index]; }

  /// The bytes on the way to a node.
  [[nodiscard]] std::string path_to(std::uint32_t index) const {
    std::string path;
    for (; index > other_root; index = parents_[index]) path += static_cast<char>(bytes_[index]);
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
    node filled{.first_child = size32(nodes_), .first_rank = size32(ranked_)};
    for (; !sorted.empty() && sorted.front().first.size() == depth; sorted = sorted.subspan(1)) {
      ranked_.push_back(sorted.front().second);
    }
    filled.own_end = size32(ranked_);
    filled.splits_character = !sorted.empty() && continues_character(sorted.front().first[depth]) ? 1 : 0;
    const auto take_group = [depth](std::span<const entry>& rest) {
      const auto is_alike = [&](const entry& other) { return other.first[depth] == rest.front().first[depth]; };
      const std::span<const entry> group(rest.begin(), std::partition_point(rest.begin(), rest.end(), is_alike));
      rest = rest.subspan(group.size());
      return group;
    };
    for (std::span<const entry> rest = sorted; !rest.empty(); ++filled.child_count) {
      nodes_.emplace_back();
      bytes_.push_back(static_cast<std::uint8_t>(take_group(rest).front().first[depth]));
      parents_.push_back(index);
    }
    if (nodes_.size() > max_nodes) {
      fail(failure_code::limit_exceeded, "token_index: the tokens have more than ", max_nodes, " different prefixes");
    }
    for (std::uint32_t child = filled.first_child; !sorted.empty(); ++child) {
      fill(child, take_group(sorted), depth + 1);
      filled.kinds_below |= kind_of_byte(bytes_[child]) | nodes_[child].kinds_below;
    }
    filled.end_rank = size32(ranked_);
    nodes_[index] = filled;
  }

  std::size_t words_;
  std::vector<node> nodes_;
  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint32_t> parents_;
  std::vector<token_id> ranked_;
  std::vector<token_id> blank_;
  std::vector<std::shared_ptr<const token_bits>> plain_runs_;
  token_horizon horizon_;
};

}  // namespace gradus::detail
