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

/// The n for which `id` takes a run of plain characters if and only if it is at most n long, and cannot end inside one.
/// That is the shape of a quoted string with a length limit. `unbounded` if it takes all runs; 0 if it is not known.
inline std::uint32_t plain_run_limit(const regex_pool& pool, regex_id id) {
  const regex_node& node = pool[id];
  if (node.takes_plain_run) return unbounded;
  if (node.kind != regex_kind::sequence) return 0;
  const regex_node& run = pool[node.a];
  const regex_node& end = pool[node.b];
  if (run.kind != regex_kind::repeat || end.nullable || end.first != '"' || end.last != '"') return 0;
  const regex_node& character = pool[run.a];
  return character.takes_plain_character && character.shortest == 1 && character.longest == 1 ? run.c : 0;
}

/// The state after a run of plain characters within the limit above, reached without a state for each count between.
inline regex_id after_plain_run(regex_pool& pool, regex_id id, std::uint32_t length) {
  const regex_node run = pool[pool[id].a];
  const regex_id shorter = pool.repeat(run.a, run.b - std::min(run.b, length), run.c - length);
  return pool.sequence(shorter, pool[id].b);
}

/// A bit for each byte of a plain character: digits, capitals, small letters and bytes outside ASCII have one
/// each, and every other byte its own.
constexpr std::uint64_t kind_of_byte(std::uint8_t byte) {
  const auto within = [byte](int first, int last) { return std::clamp<int>(byte, first, last) - first; };
  return std::uint64_t{1} << (within(0x1F, 0x80) - within('0', '9') - within('A', 'Z') - within('a', 'z'));
}

/// Whether every text of `characters`, which are single characters or their ends, leads from `state` to `target`.
inline bool always_leads_to(regex_pool& pool, regex_id characters, regex_id state, regex_id target) {
  if (characters == empty_text) return state == target;
  for (unsigned byte = 0; byte < 256;) {
    derivative step;
    const auto take = [&](regex_id from) { return step.meet(pool.derive(from, static_cast<std::uint8_t>(byte))); };
    const regex_id rest = take(characters);
    if (rest != no_text && !always_leads_to(pool, rest, take(state), target)) return false;
    byte = step.last + 1U;
  }
  return true;
}

/// The kinds of plain characters of which any run starts some text of `state`.
inline std::uint64_t endlessly_taken_kinds(regex_pool& pool, regex_id state) {
  if (pool[state].takes_plain_run) return ~std::uint64_t{0};
  std::uint64_t leaving = 0;
  for (std::uint8_t byte = ' '; byte <= '~'; ++byte)
    leaving |= pool.next(state, byte) == state ? 0 : kind_of_byte(byte);
  const bool stays_outside_ascii =
      pool.next(state, 0xF4) != no_text &&
      always_leads_to(pool, pool.characters(plain_characters() - character_set(0, 0x7F)), state, state);
  return ~(leaving | (stays_outside_ascii ? 0 : kind_of_byte(0x80)));
}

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
