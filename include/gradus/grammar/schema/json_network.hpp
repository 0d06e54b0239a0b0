#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/schema/places.hpp>
#include <gradus/grammar/schema/plan.hpp>
#include <gradus/grammar/schema/spelling.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// The text around JSON values is an automaton that starts in state 0. An edge reads a text, or else a value.
struct frame_edge {
  static constexpr std::uint32_t end = no_index;

  std::uint32_t from;
  std::uint32_t to;
  regex_id text = no_text;
  std::optional<schema_id> value{};
};

/// The network of a schema: a rule for each kind of array or object, whose points are made as a text reaches them.
class json_network final : public network, private json_places {
 public:
  /// With no frame, the text is one value of the plan's root.
  json_network(regex_pool pool, schema_plan plan, std::size_t max_whitespace, std::vector<frame_edge> frame = {})
      : network(std::move(pool)), json_places(std::move(plan)), frame_(std::move(frame)) {
    const regex_id blank = pool_.characters(character_set::of({{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}));
    space_ = pool_.repeat(blank, 0, saturated(max_whitespace));
    quote_ = pool_.literal("\"");
    comma_ = pool_.sequence(space_, pool_.literal(","), space_);
    colon_ = pool_.sequence(space_, pool_.literal(":"), space_);
    if (frame_.empty()) frame_ = {{0, 1, space_}, {.from = 1, .to = frame_edge::end, .value = plan_->root}};
    point_at({.stage = in_frame});
    counts_far_ = std::any_of(plan_->containers.begin(), plan_->containers.end(), [](const container_plan& each) {
      return (each.size.max == unbounded ? each.size.min : each.size.max) > max_token_bytes;
    });
  }

  [[nodiscard]] std::unique_ptr<network> clone() const override { return std::make_unique<json_network>(*this); }

  point_id after_capture(point_id target, std::string_view text) override {
    place at = places_[target][0];
    if (at.stage == after_key_of_group) {
      const regex_id key = json_spelling::literal(pool_, text);
      std::uint32_t entry = 64 * at.subject;
      while (plan_of(at).fixed[entry].key != key) ++entry;
      return point_at(moved(at, after_key, entry));
    }
    at.newest = texts_.intern(text);
    return point_at(at);
  }

  bool only_bars_repeats(point_id target) override {
    const place& at = places_[target][0];
    if (at.stage == after_key_of_group) return false;
    const container_plan& plan = plan_of(at);
    return pool_[plan.is_object ? plan.open[at.subject - plan.fixed.size()].key : plan.unique_items].is_infinite();
  }

  [[nodiscard]] bool counts_far() const override { return counts_far_; }

  point_id alike(point_id point) override {
    place at = places_[point][0];
    if (at.container == no_index) return point;
    const container_plan& plan = plan_of(at);
    const std::uint64_t reach = std::uint64_t{at.count} + max_token_bytes + plan.fixed.size() + 32;
    if (plan.size.max > reach) at.count = std::min(at.count, std::max(plan.size.min, size32(plan.fixed)));
    if (plan.size.min > reach && !plan.is_object) at.count = std::min(at.count, size32(plan.fixed));
    return point_at(at);
  }

 private:
  point_id point_at(const place& at) {
    const point_id point = places_.intern({&at, 1});
    if (point == points_.size()) {
      points_.push_back({.is_end = at.stage == after_all});
      const point_id rule =
          at.container == no_index ? 0 : point_at({.stage = before_container, .container = at.container});
      points_[point].rule = rule;
    }
    return point;
  }

  void add(regex_id text, const place& to, network_edge::kind_type kind = network_edge::terminal) {
    if (text != no_text) edges_.push_back({kind, text, point_at(to)});
  }

  void add_edges(point_id point) override {
    place at = places_[point][0];
    switch (at.stage) {
      case in_frame: return add_frame_edges(at.subject);
      case before_container:
        at.owed = plan_of(at).witnesses;
        at.cases = cases_.intern(plan_of(at).conditions.cases);
        return add(pool_.sequence(pool_.literal(plan_of(at).is_object ? "{" : "["), space_),
                   moved(at, before_first_entry));
      case before_first_entry: return add_separators(at, empty_text, empty_text);
      case before_entry:
        if (at.newest != no_index) at.taken = json_spelling::add_to_trie(pool_, at.taken, text_of(at.newest));
        at.newest = no_index;
        for_each_group(at, [&](std::uint32_t group, std::uint64_t members) { add_members(at, group, members); });
        return for_each_entry(at, [&](std::uint32_t entry, regex_id text) { add_entry(at, entry, text); });
      case after_key: return add_colons(at, at.subject);
      case before_value: return add_value(at.subject, moved(at, after_entry));
      case after_entry: return add_separators(at, comma_, space_);
      case after_key_of_group:
      case after_all: return;
    }
  }

  void add_frame_edges(std::uint32_t state) {
    for (const frame_edge& edge : frame_) {
      if (edge.from != state) continue;
      const place to = edge.to == frame_edge::end ? place{after_all} : place{.stage = in_frame, .subject = edge.to};
      edge.value ? add_value(*edge.value, to) : add(edge.text, to);
    }
  }

  void add_value(schema_id schema, const place& after) {
    const point_id target = point_at(after);
    for (const regex_id scalar : plan_->values[schema].scalars)
      edges_.push_back({network_edge::terminal, scalar, target});
    for (const std::uint32_t container : plan_->values[schema].containers) {
      edges_.push_back({network_edge::call, point_at({.stage = before_container, .container = container}), target});
    }
  }

  void add_separators(const place& at, regex_id before_more, regex_id before_end) {
    const container_plan& plan = plan_of(at);
    bool can_go_on = false;
    for_each_group(at, [&](std::uint32_t, std::uint64_t) { can_go_on = true; });
    for_each_entry(at, [&](std::uint32_t, regex_id text) { can_go_on = can_go_on || has_more_than_newest(at, text); });
    if (can_go_on) add(pool_.sequence(before_more, plan.is_object ? quote_ : empty_text), moved(at, before_entry));
    if (at.count >= plan.size.min && at.owed == 0 && has_all_members(at)) {
      add(pool_.sequence(before_end, pool_.literal(plan.is_object ? "}" : "]")),
          {.stage = after_all, .container = at.container});
    }
  }

  /// A member under conditions has a way on for each kind of value that lets them hold.
  void add_colons(const place& at, std::uint32_t entry) {
    const container_plan& plan = plan_of(at);
    const std::uint32_t slot = entry < plan.fixed.size() ? plan.fixed[entry].slot : no_index;
    std::vector<case_set> left = cases_with(at, entry);
    place next = with_entry(at, entry);
    if (slot == no_index) {
      next.cases = cases_.intern(left);
      return add(colon_, next);
    }
    const case_set offered = left[slot];
    for (std::size_t i = 0; i < plan.conditions.values[slot].size(); ++i) {
      left[slot] = offered & value_case(i);
      if (!plan.conditions.can_hold(left)) continue;
      next.cases = cases_.intern(left);
      add(colon_, moved(next, before_value, plan.conditions.values[slot][i]));
    }
  }

  void add_entry(const place& at, std::uint32_t entry, regex_id text) {
    const container_plan& plan = plan_of(at);
    const bool is_remembered = entry >= plan.fixed.size() && at.count + 1 < plan.remembered;
    const auto kind = is_remembered ? network_edge::capture : network_edge::terminal;
    if (plan.is_object) return add(text, moved(at, after_key, entry), kind);
    const place next = with_entry(at, entry);
    add(text, plan.unique_items == no_text ? next : moved(next, after_entry), kind);
  }

  /// In a large object a group's keys are one terminal, so that a key does not cost a strand for every other one.
  void add_members(const place& at, std::uint32_t group, std::uint64_t members) {
    const container_plan& plan = plan_of(at);
    const auto for_each_member = [&](const auto& visit) {
      for (std::uint64_t rest = members; rest != 0; rest &= rest - 1) {
        visit(64 * group + static_cast<std::uint32_t>(std::countr_zero(rest)));
      }
    };
    if (plan.required.size() <= 2) {  // Up to here, capturing the key costs more than it saves.
      return for_each_member([&](std::uint32_t entry) { add_entry(at, entry, plan.fixed[entry].key); });
    }
    const std::uint32_t id = groups_.intern(std::array{pair_key(at.container, group), members});
    group_keys_.resize(groups_.size(), no_text);
    if (group_keys_[id] == no_text) {
      std::vector<regex_id> keys;
      for_each_member([&](std::uint32_t entry) { keys.push_back(plan.fixed[entry].key); });
      group_keys_[id] = pool_.choice(keys);
    }
    add(group_keys_[id], moved(at, after_key_of_group, group), network_edge::capture);
  }

  /// Visits the other entries that may come next, by number, with the key or the unique item that starts each.
  template <class Visit>
  void for_each_entry(const place& at, const Visit& visit) {
    const container_plan& plan = plan_of(at);
    if (!plan.is_object && at.count < plan.fixed.size()) {
      if (at.count < plan.size.max) visit(at.count, empty_text);
      return;
    }
    if (plan.is_ordered && (missing(at) > 0 || !can_finish_after(at, size32(plan.fixed)))) return;
    for (std::uint32_t i = 0; i < plan.open.size(); ++i) {
      const regex_id any = plan.is_object                 ? plan.open[i].key
                           : plan.unique_items != no_text ? plan.unique_items
                                                          : empty_text;
      const regex_id text = has_room(at, plan.open[i].settles) ? pool_.without(any, at.taken) : no_text;
      if (text != no_text) visit(size32(plan.fixed) + i, text);
    }
  }

  [[nodiscard]] std::string text_of(std::uint32_t id) const { return {texts_[id].begin(), texts_[id].end()}; }

  bool has_more_than_newest(const place& at, regex_id untaken) {
    return at.newest == no_index || pool_[pool_.before_finite_loss(untaken)].is_infinite() ||
           pool_.without(untaken, json_spelling::literal(pool_, text_of(at.newest))) != no_text;
  }

  std::vector<frame_edge> frame_;
  list_table<place> places_;  // By point, each as a list of one.
  list_table<char> texts_;
  list_table<std::uint64_t> groups_;  // Each is a container's group, and the members that it offers.
  std::vector<regex_id> group_keys_;  // By the id of those.
  regex_id space_, quote_, comma_, colon_;
  bool counts_far_ = false;
};

}  // namespace gradus::detail
