#pragma once

// Questions about an expression that let a mask or a schema be worked out without trying every text.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// More than any one token can hold.
struct token_horizon {
  std::uint32_t bytes = 1;
  std::uint32_t characters = 1;
};

/// Rewrites counts that lie beyond the reach of one token to one fixed value. No token can tell the result from the
/// original, so all the states along a long repetition share one mask.
class count_blurrer {
 public:
  count_blurrer(regex_pool& pool, token_horizon horizon) : pool_(pool), horizon_(horizon) {}

  regex_id operator()(regex_id id) {
    const regex_node node = pool_[id];
    if (!node.counts || --visits_left_ < 0) return id;
    switch (node.kind) {
      case regex_kind::sequence: {
        const regex_id head = (*this)(node.a);
        return pool_.sequence(head, (*this)(node.b));
      }
      case regex_kind::choice: {
        std::vector<regex_id> options(pool_.options(node).begin(), pool_.options(node).end());
        for (regex_id& option : options) option = (*this)(option);
        return pool_.choice(options);
      }
      case regex_kind::repeat: {
        const std::uint32_t reach = pool_[node.a].shortest > 0 ? horizon_.characters : horizon_.bytes;
        return pool_.repeat(node.a, std::min(node.b, reach), node.c > reach ? unbounded : node.c);
      }
      case regex_kind::both: return is_distant_limit(node.b, node.a) ? (*this)(node.a) : id;
      default: return id;
    }
  }

 private:
  /// Whether `limit` only caps the length of `text`, and so far off that it leaves room to finish after any token.
  [[nodiscard]] bool is_distant_limit(regex_id limit, regex_id text) const {
    const regex_node& node = pool_[limit];
    return node.kind == regex_kind::repeat && pool_.universe() != no_index && node.a == pool_[pool_.universe()].a &&
           node.b == 0 && node.c > std::uint64_t{horizon_.characters} + pool_[text].detour;
  }

  regex_pool& pool_;
  token_horizon horizon_;
  int visits_left_ = 32;  // The counts that are running lie near the top. Leaving others alone is always right.
};

/// All the texts of an expression, or nothing if it has more than `limit`.
inline std::optional<std::vector<std::string>> all_texts(regex_pool& pool, regex_id id, std::size_t limit) {
  if (pool[id].is_infinite()) return std::nullopt;
  std::vector<std::string> found;
  std::queue<std::pair<std::string, regex_id>> prefixes;
  for (prefixes.emplace("", id); !prefixes.empty();) {
    const auto [prefix, rest] = std::move(prefixes.front());
    prefixes.pop();
    if (pool[rest].nullable) found.push_back(prefix);
    for (unsigned byte = pool[rest].first; byte <= pool[rest].last; ++byte) {
      const regex_id next = pool.next(rest, static_cast<std::uint8_t>(byte));
      if (next != no_text) prefixes.emplace(prefix + static_cast<char>(byte), next);
    }
    if (found.size() + prefixes.size() > limit) return std::nullopt;  // Each prefix leads to a text of its own.
  }
  return found;
}

}  // namespace gradus::detail
