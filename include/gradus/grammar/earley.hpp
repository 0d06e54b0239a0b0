#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/plain_runs.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

using parse_state = std::uint32_t;

/// One way to go on: finish a terminal, then stand at `target` in a rule that was entered at the row `origin`.
struct strand {
  regex_id rest;
  point_id target = 0;
  std::uint32_t origin = 0;
  std::uint32_t captured = no_index;  ///< The terminal's text so far, on a `capture` edge.

  friend auto operator<=>(const strand&, const strand&) = default;
};

/// An Earley parser whose terminals are regular expressions, with no lexer: where a terminal may end, it both ends and
/// goes on. So any context-free grammar is parsed exactly.
///
/// Rows are named by their content, not by their place in the text. A state is therefore one number, which recurs
/// whenever the same things may follow: forks and rollback are free, and masks can be cached by state.
class earley_parser {
 public:
  static constexpr parse_state dead = 0;
  static constexpr std::size_t max_resumed = 500'000;  ///< At one byte. It bounds the cubic time of ambiguity.

  explicit earley_parser(std::unique_ptr<network> grammar) : network_(std::move(grammar)) {
    states_.intern({});
    const item entry{.point = 0, .origin = outermost};
    start_ = closure({&entry, 1});
  }

  [[nodiscard]] parse_state start() const { return start_; }
  regex_pool& pool() { return network_->pool(); }

  /// The span lasts until the next state is made.
  [[nodiscard]] std::span<const strand> strands(parse_state state) const { return states_[state]; }
  parse_state state_of(std::vector<strand>& strands) {
    sort_unique(strands);
    return states_.intern(strands);
  }

  [[nodiscard]] bool is_complete(parse_state state) const { return state != dead && strands(state).front() == done; }
  [[nodiscard]] bool can_go_on(parse_state state) const { return state != dead && strands(state).back() != done; }

  parse_state advance(parse_state state, std::string_view bytes) {
    current_.assign(strands(state).begin(), strands(state).end());
    if (current_.size() == 1 && current_[0].captured == no_index) {
      current_[0].rest = take_counted_run(pool(), current_[0].rest, bytes);
      if (current_[0].rest == no_text) return dead;
    }
    for (const char byte : bytes) {
      following_.clear();
      ended_.clear();
      for (strand moved : current_) {
        moved.rest = pool().next_once(moved.rest, static_cast<std::uint8_t>(byte));
        if (moved.rest == no_text) continue;
        capture(moved, static_cast<std::uint8_t>(byte));
        if (moved.rest != empty_text) following_.push_back(moved);
        if (pool()[moved.rest].nullable) ended_.push_back(end_of(moved));
      }
      if (!ended_.empty()) {
        sort_unique(ended_);
        for (const strand& begun : strands(closure(ended_))) following_.push_back(begun);
        sort_unique(following_);
      }
      if (following_.empty()) return dead;
      std::swap(current_, following_);
    }
    return state_of(current_);
  }

  /// The state in which a strand's terminal has just ended.
  parse_state after(const strand& ended) {
    const item entry = end_of(ended);
    return closure({&entry, 1});
  }

  /// What follows a capture, but for tokens that could repeat its text. `dead` if the text decides more than that.
  parse_state after_any_capture(strand ended) {
    ended.captured = no_index;
    return network_->only_bars_repeats(ended.target) ? after(ended) : dead;
  }

  /// The strand with the network's `alike` points, in the rules around it too.
  strand alike(strand each) {
    if (!network_->counts_far() || each == done) return each;
    each.target = network_->alike(each.target);
    each.origin = alike_row(each.origin, 16);
    return each;
  }

  /// How many unfinished rules have gone on since the parser was made: the work that ambiguity makes grow.
  [[nodiscard]] std::size_t resumed() const { return resumed_; }

  /// Notes a byte that a strand has read, if it keeps its text.
  void capture(strand& reader, std::uint8_t byte) {
    if (reader.captured == no_index) return;
    const std::uint64_t link = pair_key(reader.captured, byte);
    reader.captured = texts_.intern({&link, 1}) + 1;
  }

  [[nodiscard]] std::size_t bytes() const {
    return network_->bytes() + states_.bytes() + rows_.bytes() + entries_.bytes() + texts_.bytes();
  }

 private:
  static constexpr std::uint32_t outermost = no_index;     // The origin of the start rule.
  static constexpr std::uint32_t this_row = no_index - 1;  // A row's name for itself, which left recursion needs.
  static constexpr strand done{.rest = empty_text};        // Marks a complete text, and sorts first.

  struct item {
    point_id point;
    std::uint32_t origin;
    friend auto operator<=>(const item&, const item&) = default;
  };

  /// A row is a list of these: who goes on when a rule that was entered there ends.
  struct waiter {
    point_id rule;
    item resumes;
    friend auto operator<=>(const waiter&, const waiter&) = default;
  };

  /// Leaving the rows beyond `depth` alone is always right.
  std::uint32_t alike_row(std::uint32_t row, int depth) {
    if (row == outermost || row == this_row || depth == 0) return row;
    if (row < alike_rows_.size() && alike_rows_[row] != no_index) return alike_rows_[row];
    std::vector<waiter> waiters = rows_.copy(row);
    for (waiter& each : waiters) {
      each.resumes = {network_->alike(each.resumes.point), alike_row(each.resumes.origin, depth - 1)};
    }
    sort_unique(waiters);
    const std::uint32_t result = rows_.intern(waiters);
    alike_rows_.resize(rows_.size(), no_index);
    return alike_rows_[row] = result;
  }

  item end_of(const strand& ended) {
    if (ended.captured == no_index) return {ended.target, ended.origin};
    std::string text;
    for (std::uint32_t id = ended.captured; id != 0; id = static_cast<std::uint32_t>(texts_[id - 1][0] >> 32U)) {
      text += static_cast<char>(texts_[id - 1][0] & 0xFFU);
    }
    std::reverse(text.begin(), text.end());
    return {network_->after_capture(ended.target, text), ended.origin};
  }

  [[nodiscard]] std::span<const waiter> waiting_for(const item& end) const {
    const std::span<const waiter> row = rows_[end.origin];
    const auto by_rule = [](const waiter& a, const waiter& b) { return a.rule < b.rule; };
    const auto [first, last] =
        std::equal_range(row.begin(), row.end(), waiter{(*network_)[end.point].rule, {}}, by_rule);
    return {first, last};
  }

  static item seen_from(std::uint32_t row, item stored) {
    return {stored.point, stored.origin == this_row ? row : stored.origin};
  }

  parse_state closure(std::span<const item> entries) {
    const std::uint32_t id = entries_.intern(entries);
    closures_.resize(entries_.size(), no_index);
    if (closures_[id] == no_index) closures_[id] = predict_and_complete(entries);
    return closures_[id];
  }

  parse_state predict_and_complete(std::span<const item> entries) {
    agenda_.assign(entries.begin(), entries.end());
    visited_.clear();
    empty_rules_.clear();
    waiters_.clear();
    earlier_waiters_.clear();
    begun_.clear();
    resumed_before_ = resumed_;
    while (!agenda_.empty()) {
      const item current = agenda_.back();
      agenda_.pop_back();
      if (!visited_.insert(pair_key(current.point, current.origin))) continue;
      if ((*network_)[current.point].is_end) {
        complete(current);
      } else {
        for (const network_edge& edge : network_->edges(current.point)) follow(edge, current.origin);
      }
    }
    if (!waiters_.empty()) {
      const std::uint32_t row = make_row();
      for (strand& begun : begun_) begun.origin = seen_from(row, {begun.target, begun.origin}).origin;
    }
    return state_of(begun_);
  }

  /// An entry that an earlier row left points past the list or at another rule, so none needs clearing.
  [[nodiscard]] std::uint32_t last_waiter(point_id rule) const {
    const std::uint32_t last = last_waiters_[rule];
    return last < waiters_.size() && waiters_[last].rule == rule ? last : no_index;
  }

  void follow(const network_edge& edge, std::uint32_t origin) {
    if (edge.kind == network_edge::call) {
      if (edge.symbol >= last_waiters_.size()) last_waiters_.resize(edge.symbol + 1);
      earlier_waiters_.push_back(last_waiter(edge.symbol));
      last_waiters_[edge.symbol] = size32(waiters_);
      waiters_.push_back({edge.symbol, {edge.target, origin}});
      agenda_.push_back({edge.symbol, this_row});
      if (empty_rules_.find(edge.symbol) != nullptr) agenda_.push_back({edge.target, origin});
      return;
    }
    if (pool()[edge.symbol].nullable) agenda_.push_back({edge.target, origin});
    if (edge.symbol == empty_text) return;
    begun_.push_back({edge.symbol, edge.target, origin, edge.kind == network_edge::capture ? 0 : no_index});
  }

  void complete(const item& end) {
    if (end.origin == outermost) {
      begun_.push_back(done);
    } else if (end.origin == this_row) {
      const point_id rule = (*network_)[end.point].rule;
      empty_rules_.insert(rule);
      for (std::uint32_t i = last_waiter(rule); i != no_index; i = earlier_waiters_[i]) {
        agenda_.push_back(waiters_[i].resumes);
      }
    } else {
      for (const waiter& caller : waiting_for(end)) {
        if (++resumed_ - resumed_before_ > max_resumed) {
          fail(failure_code::limit_exceeded, "grammar: too ambiguous: over ", max_resumed, " rules go on at one byte");
        }
        agenda_.push_back(seen_from(end.origin, caller.resumes));
      }
    }
  }

  /// A waiter that would only end its own rule is replaced by those who wait for that rule, like a tail call. Right
  /// recursion then returns to the same row instead of piling rows up.
  std::uint32_t make_row() {
    sort_unique(waiters_);
    row_.clear();
    for (auto next = waiters_.begin(); next != waiters_.end();) {
      const point_id rule = next->rule;
      for (; next != waiters_.end() && next->rule == rule; ++next) agenda_.push_back(next->resumes);
      visited_.clear();
      while (!agenda_.empty()) {
        const item resumes = agenda_.back();
        agenda_.pop_back();
        if (!(*network_)[resumes.point].is_end || resumes.origin == outermost || resumes.origin == this_row) {
          row_.push_back({rule, resumes});
        } else if (visited_.insert(pair_key(resumes.point, resumes.origin))) {
          complete(resumes);
        }
      }
    }
    sort_unique(row_);
    return rows_.intern(row_);
  }

  std::unique_ptr<network> network_;
  list_table<strand> states_;
  list_table<waiter> rows_;
  list_table<item> entries_;
  std::vector<parse_state> closures_;  // By the id of their entries.
  list_table<std::uint64_t> texts_;    // Each is an earlier text and one more byte.
  std::vector<std::uint32_t> alike_rows_;
  parse_state start_ = dead;

  // Scratch space, kept for its capacity.
  std::vector<strand> current_, following_, begun_;
  std::vector<item> ended_, agenda_;
  std::vector<waiter> waiters_, row_;
  std::vector<std::uint32_t> last_waiters_, earlier_waiters_;  // By rule and by waiter: a list for each rule.
  word_set visited_, empty_rules_;
  std::size_t resumed_ = 0;
  std::size_t resumed_before_ = 0;  // Before the current byte.
};

}  // namespace gradus::detail
