#pragma once

// Some vocabularies cannot write every byte. A grammar that cannot do without one is better refused at once than after
// a model has written all that may come before it.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// Looks for one text of a grammar that holds only the bytes at hand.
class missing_byte_search {
 public:
  missing_byte_search(const network& grammar, const byte_set& at_hand) : network_(grammar.clone()), at_hand_(at_hand) {}

  /// The bytes that stood in the way. None if there is such a text, or if it takes too long to tell.
  std::string run() && {
    for (agenda_ = {0}; !agenda_.empty();) {
      const point_id point = agenda_.back();
      agenda_.pop_back();
      if (!reached_.insert(point)) continue;
      if (!leave(point) || ++steps_ > max_steps) return {};
    }
    std::string bytes;
    for (std::size_t byte = 0; byte < missing_.size(); ++byte) {
      if (missing_[byte]) bytes += static_cast<char>(byte);
    }
    return bytes;
  }

 private:
  static constexpr std::size_t max_steps = 20'000;

  /// False if the search is over.
  bool leave(point_id point) {
    if (const network_point at = (*network_)[point]; at.is_end) {
      ended_rules_.insert(at.rule);
      agenda_.insert(agenda_.end(), waiting_[at.rule].begin(), waiting_[at.rule].end());
      return at.rule != 0;
    }
    const std::span<const network_edge> edges = network_->edges(point);
    for (const network_edge& edge : edges) {
      if (edge.kind == network_edge::call && ended_rules_.find(edge.symbol) == nullptr) {
        waiting_[edge.symbol].push_back(edge.target);
        agenda_.push_back(edge.symbol);
      } else if (edge.kind == network_edge::call || can_write(edge.symbol)) {
        agenda_.push_back(edge.target);
      }
    }
    return !edges.empty();  // Only a captured text leads on from a point without edges, so nothing is known.
  }

  bool can_write(regex_id terminal) {
    if (const bool* known = writable_.find(terminal)) return *known;
    const bool is_writable = text_of(terminal, at_hand_).has_value();
    if (!is_writable) missing_ |= text_of(terminal, ~byte_set()).value_or(byte_set()) & ~at_hand_;
    writable_.insert(terminal, is_writable);
    return is_writable;
  }

  /// The bytes of a short text that holds only `allowed` ones, and those at hand wherever they do as well.
  std::optional<byte_set> text_of(regex_id terminal, const byte_set& allowed) {
    regex_pool& pool = network_->pool();
    std::vector<std::pair<regex_id, byte_set>> visits{{terminal, {}}};
    word_set seen;
    std::priority_queue<std::uint64_t> open;
    for (open.push(0); !open.empty() && ++steps_ <= max_steps;) {
      const auto [state, used] = visits[static_cast<std::uint32_t>(open.top())];
      open.pop();
      if (pool[state].nullable) return used;
      for (unsigned first = 0; first < 256;) {
        const derivative step = pool.derive(state, static_cast<std::uint8_t>(first));
        unsigned byte = std::exchange(first, step.last + 1U);
        while (byte < step.last && !at_hand_[byte]) ++byte;
        if (step.rest == no_text || !allowed[byte] || !seen.insert(step.rest)) continue;
        open.push(pair_key(~pool[step.rest].shortest, size32(visits)));
        visits.emplace_back(step.rest, byte_set(used).set(byte));
      }
    }
    return std::nullopt;
  }

  std::unique_ptr<network> network_;
  byte_set at_hand_;
  byte_set missing_;
  std::vector<point_id> agenda_;
  word_set reached_, ended_rules_;
  std::map<point_id, std::vector<point_id>> waiting_;  // By rule: where its callers go on.
  word_map<bool> writable_;
  std::size_t steps_ = 0;
};

}  // namespace gradus::detail
