#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <queue>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/regex/store.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// What is left of an expression after a byte, and a run of bytes around that one which all leave the same.
struct derivative {
  regex_id rest = no_text;
  std::uint8_t first = 0;
  std::uint8_t last = 255;

  /// Narrows the run to where `part` holds too.
  regex_id meet(const derivative& part) {
    first = std::max(first, part.first);
    last = std::min(last, part.last);
    return part.rest;
  }
};

/// Regular expressions as the states of one automaton, which is built as far as it is walked: the state after a byte
/// is the expression's Brzozowski derivative. That makes compiling nearly free, and gives intersection and difference.
class regex_pool : public regex_store {
 public:
  static constexpr std::size_t max_search = 250'000;
  static constexpr std::size_t max_searched = 8'000'000;
  static constexpr std::size_t max_derivatives = 8'000'000;
  static constexpr std::size_t max_transitions = std::size_t{1} << 26U;

  regex_id both(regex_id a, regex_id b) { return product(regex_kind::both, a, b); }
  regex_id without(regex_id a, regex_id b) { return product(regex_kind::without, a, b); }

  /// `a`, if the expression is `a` without finitely many texts. Otherwise the expression itself.
  [[nodiscard]] regex_id before_finite_loss(regex_id id) const {
    const regex_node& node = nodes_[id];
    return node.kind == regex_kind::without && nodes_[node.b].longest != unbounded ? node.a : id;
  }

  /// The transition, from a table that the state gets when it is first asked. For states that are asked often.
  regex_id next(regex_id id, std::uint8_t byte) {
    const regex_node& node = nodes_[id];
    if (byte < node.first || byte > node.last) return no_text;
    const regex_id known = node.table == no_index ? no_index : transitions_[node.table + byte - node.first];
    return known != no_index ? known : tabulate(id, byte);
  }

  /// The same, making no table. For states that may never be seen again, such as each count of a long repetition.
  regex_id next_once(regex_id id, std::uint8_t byte) {
    return nodes_[id].table == no_index ? derive(id, byte).rest : next(id, byte);
  }

  bool matches(regex_id id, std::string_view text) {
    for (const char byte : text) id = next_once(id, static_cast<std::uint8_t>(byte));
    return nodes_[id].nullable;
  }

  derivative derive(regex_id id, std::uint8_t byte) {
    const regex_node& node = nodes_[id];
    if (node.first > node.last) return {};
    if (byte < node.first) return {.last = static_cast<std::uint8_t>(node.first - 1)};
    if (byte > node.last) return {.first = static_cast<std::uint8_t>(node.last + 1)};

    // Only nodes that branch are remembered: that is enough to keep shared parts from costing exponential time.
    const bool branches = node.kind == regex_kind::choice || node.kind == regex_kind::both ||
                          node.kind == regex_kind::without ||
                          (node.kind == regex_kind::sequence && nodes_[node.a].nullable);
    if (!branches) return derive_node(id, byte);
    if (const derivative* known = derivatives_.find(pair_key(id, byte))) return *known;
    const derivative result = derive_node(id, byte);
    if (derivatives_.size() == max_derivatives) derivatives_.clear();
    derivatives_.insert(pair_key(id, byte), result);
    return result;
  }

  [[nodiscard]] std::size_t bytes() const {
    return size() * sizeof(regex_node) + transitions_.size() * sizeof(regex_id) +
           (derivatives_.size() + searched_) * 32;
  }

 private:
  static constexpr std::size_t kept_derivatives = 30'000;

  [[gnu::noinline]] regex_id tabulate(regex_id id, std::uint8_t byte) {
    // The tables keep what recurs. Between derivations, the rest is not worth pushing those out of the CPU's cache.
    if (derivatives_.size() > kept_derivatives) derivatives_.clear();
    const derivative found = derive(id, byte);
    regex_node& node = nodes_[id];
    if (node.table == no_index) {
      if (transitions_.size() >= max_transitions) return found.rest;
      node.table = size32(transitions_);
      transitions_.resize(transitions_.size() + node.last - node.first + 1, no_index);
    }
    const auto row = transitions_.begin() + node.table;
    std::fill(row + (std::max(found.first, node.first) - node.first),
              row + (std::min(found.last, node.last) - node.first + 1), found.rest);
    return found.rest;
  }

  derivative derive_node(regex_id id, std::uint8_t byte) {
    const regex_node node = nodes_[id];
    derivative result{.first = node.first, .last = node.last};
    const auto part = [&](regex_id of) { return result.meet(derive(of, byte)); };
    switch (node.kind) {
      case regex_kind::nothing:
      case regex_kind::empty: break;
      case regex_kind::literal: result.rest = stored_literal(node.a + 1, node.b - 1); break;
      case regex_kind::byte_range: result.rest = empty_text; break;
      case regex_kind::characters: return derive_characters(node, byte);
      case regex_kind::sequence:
        result.rest = sequence(part(node.a), node.b);
        if (nodes_[node.a].nullable) result.rest = choice(result.rest, part(node.b));
        break;
      case regex_kind::choice: {
        std::vector<regex_id> rests;
        for (std::size_t i = 0; i < options(node).size(); ++i) {
          if (const regex_id rest = part(options(node)[i]); rest != no_text) rests.push_back(rest);
        }
        result.rest = choice(rests);
        break;
      }
      case regex_kind::repeat:
        if (const regex_id rest = part(node.a); rest != no_text) {
          const std::uint32_t max = node.c == unbounded ? unbounded : node.c - 1;
          result.rest = sequence(rest, repeat(node.a, std::max(node.b, 1U) - 1, max));
        }
        break;
      case regex_kind::both:
      case regex_kind::without:
        if (const regex_id rest = part(node.a); rest != no_text) result.rest = product(node.kind, rest, part(node.b));
        break;
      case regex_kind::earliest: {
        const regex_id rest = part(node.a);
        result.rest = nodes_[rest].nullable ? empty_text : earliest(rest);
        break;
      }
      case regex_kind::automaton:
        result.first = result.last = byte;
        for (const auto& [label, target] : std::span(moves_).subspan(node.a, node.b - node.a)) {
          if (label == byte) result.rest = target;
        }
        break;
    }
    return result;
  }

  /// UTF-8 is never spelled out: a byte picks a block of code points, and the set's share of that block is what is
  /// left.
  derivative derive_characters(const regex_node& node, std::uint8_t byte) {
    const utf8_block block = utf8_block_of(byte, node.b);
    derivative result{.first = block.first_byte, .last = block.last_byte};
    if (block.size == 0) return result;

    const std::span<const char32_t> flips = sets_[node.a];
    const char32_t from = std::max(block.start, block.least);
    const char32_t end = block.start + block.size;
    auto flip = std::upper_bound(flips.begin(), flips.end(), from);
    const bool starts_inside = (flip - flips.begin()) % 2 == 1;
    const char32_t same_from = std::max(flip == flips.begin() ? U'\0' : flip[-1], block.least);
    const char32_t same_end = flip == flips.end() ? ~char32_t{0} : *flip;
    const bool is_uniform = same_from <= block.start && same_end >= end;
    const char32_t before = is_uniform ? (block.start - same_from) / block.size : 0;
    const char32_t after = is_uniform ? (same_end - end) / block.size : 0;
    result.first = static_cast<std::uint8_t>(byte - std::min<char32_t>(before, byte - block.first_byte));
    result.last = static_cast<std::uint8_t>(byte + std::min<char32_t>(after, block.last_byte - byte));
    if (block.missing == 0) {
      result.rest = starts_inside ? empty_text : no_text;
      return result;
    }

    share_.assign(starts_inside ? 1 : 0, from - block.start);
    for (; flip != flips.end() && *flip < end; ++flip) share_.push_back(*flip - block.start);
    if (share_.size() % 2 == 1) share_.push_back(block.size);
    result.rest = character_tail(share_, block.missing);
    return result;
  }

  regex_id product(regex_kind kind, regex_id a, regex_id b) {
    const std::optional<regex_id> settled = settle(kind, a, b);
    return settled ? *settled : search(kind, a, b);
  }

  /// The product, if a glance tells whether it matches anything.
  std::optional<regex_id> settle(regex_kind kind, regex_id a, regex_id b) {
    const bool is_both = kind == regex_kind::both;
    if (a == no_text) return no_text;
    if (b == no_text) return is_both ? no_text : a;
    if (a == b || b == universe()) return is_both ? a : no_text;
    if (a == universe() && is_both) return b;

    const regex_node& x = nodes_[a];
    const regex_node& y = nodes_[b];
    const regex_node node = product_node(kind, a, x, b, y);
    if (node.first > node.last) return node.nullable ? empty_text : no_text;
    if (x.shortest > y.longest || y.shortest > x.longest) return is_both ? no_text : a;
    if (node.nullable || (!is_both && x.is_infinite() && y.longest != unbounded)) return intern(node);
    if (const regex_id known = find(node); known != no_index) return known;
    if (barren(kind).find(pair_key(a, b)) != nullptr) return no_text;
    return std::nullopt;
  }

  /// Looks for one text of a product, trying first the pairs of states that seem nearest to an end.
  regex_id search(regex_kind kind, regex_id a, regex_id b) {
    struct visit {
      regex_id a, b;
      std::uint32_t parent;
    };
    std::vector<visit> visits{{a, b, no_index}};
    word_set seen;
    seen.insert(pair_key(a, b));
    std::priority_queue<std::uint64_t> open;
    for (open.push(0); !open.empty();) {
      const auto current = static_cast<std::uint32_t>(open.top());
      open.pop();
      for (unsigned byte = 0; byte < 256;) {
        derivative step;
        const regex_id x = step.meet(derive(visits[current].a, static_cast<std::uint8_t>(byte)));
        const regex_id y = x == no_text ? x : step.meet(derive(visits[current].b, static_cast<std::uint8_t>(byte)));
        byte = step.last + 1U;
        const std::optional<regex_id> settled = settle(kind, x, y);
        if (settled && *settled != no_text) {
          regex_id result = no_text;
          for (std::uint32_t i = current; i != no_index; i = visits[i].parent) {
            result = intern(product_node(kind, visits[i].a, nodes_[visits[i].a], visits[i].b, nodes_[visits[i].b]));
          }
          return result;
        }
        if (settled || !seen.insert(pair_key(x, y))) continue;
        open.push(pair_key(~product_node(kind, x, nodes_[x], y, nodes_[y]).shortest, size32(visits)));
        visits.push_back({x, y, current});
      }
      if (visits.size() > max_search || ++searched_ > max_searched) {
        fail(failure_code::limit_exceeded, "grammar: combining patterns takes more than ",
             visits.size() > max_search ? max_search : max_searched, " states");
      }
    }
    for (const visit& pair : visits) barren(kind).insert(pair_key(pair.a, pair.b));
    return no_text;
  }

  word_set& barren(regex_kind kind) { return kind == regex_kind::both ? disjoint_ : included_; }

  std::vector<regex_id> transitions_;
  word_map<derivative> derivatives_;
  word_set disjoint_;
  word_set included_;
  std::size_t searched_ = 0;
  std::vector<char32_t> share_;
};

}  // namespace gradus::detail
