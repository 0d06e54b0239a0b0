#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/schema/conditions.hpp>
#include <gradus/grammar/schema/plan.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// Where a text stands within an array or an object. A place knows which members were written and how many, and offers
/// only what leaves room for all that is still owed.
class json_places {
 protected:
  explicit json_places(schema_plan plan) : plan_(std::make_shared<const schema_plan>(std::move(plan))) {
    written_.intern({});
    cases_.intern({});
  }

  enum stage_type : std::uint32_t {
    in_frame,  ///< Outside all values. The subject is the frame's state.
    before_container,
    before_first_entry,
    before_entry,  ///< After a comma, and in an object after the opening quote.
    after_key,
    after_key_of_group,  ///< Never stood at: the text of the key leads on to `after_key`.
    before_value,
    after_entry,
    after_all,
  };

  struct place {
    stage_type stage;
    std::uint32_t container = no_index;
    std::uint32_t count = 0;          ///< The entries so far, up to where the number stops mattering.
    std::uint32_t written = 0;        ///< The list of bits for the named members so far.
    std::uint32_t owed = 0;           ///< The witnesses still to come.
    regex_id taken = no_text;         ///< The keys or items that must not come again.
    std::uint32_t newest = no_index;  ///< One more such text. Most are only tried for a mask, and never join `taken`.
    std::uint32_t cases = 0;          ///< The list of what may still become of the members under conditions.
    std::uint32_t subject = 0;        ///< After a key, the number of its entry or group. Before a value, its schema.
    friend bool operator==(const place&, const place&) = default;
  };

  static place moved(place at, stage_type stage, std::uint32_t subject = 0) {
    at.stage = stage;
    at.subject = subject;
    return at;
  }

  /// Visits each group of 64 named members of which some may come next, with a bit for each of those.
  template <class Visit>
  void for_each_group(const place& at, const Visit& visit) {
    const container_plan& plan = plan_of(at);
    const bool takes_optional = has_room(at, 0);
    for (std::uint32_t group = 0; group < plan.required.size(); ++group) {
      const std::uint64_t all = ~std::uint64_t{0} >> (64 - std::min(64U, size32(plan.fixed) - 64 * group));
      std::uint64_t members = (takes_optional ? all : plan.required[group]) & ~written(at, group);
      const std::uint64_t awaited = plan.is_ordered ? members & plan.required[group] : 0;
      if (awaited != 0) members &= awaited ^ (awaited - 1);  // In order, none comes from beyond the first required one.
      for (std::uint64_t rest = plan.is_ordered || at.cases != 0 ? members : 0; rest != 0; rest &= rest - 1) {
        const auto bit = static_cast<std::uint32_t>(std::countr_zero(rest));
        if (!can_finish_after(at, 64 * group + bit)) members ^= std::uint64_t{1} << bit;
      }
      if (members != 0) visit(group, members);
      if (awaited != 0) return;
    }
  }

  /// The place before the value of an entry, which is counted from here on.
  place with_entry(place at, std::uint32_t number) {
    const container_plan& plan = plan_of(at);
    const bool is_fixed = number < plan.fixed.size();
    const entry_plan& entry = is_fixed ? plan.fixed[number] : plan.open[number - plan.fixed.size()];
    if (plan.is_ordered) {  // Those that were passed over count as written.
      const std::uint32_t passed = std::min(number + 1, size32(plan.fixed));
      std::vector<std::uint64_t> bits(passed / 64, ~std::uint64_t{0});
      bits.push_back((std::uint64_t{1} << passed % 64) - 1);
      at.written = written_.intern(bits);
    } else if (is_fixed && plan.is_object) {
      std::vector<std::uint64_t> bits = written_.copy(at.written);
      bits.resize(std::max<std::size_t>(bits.size(), number / 64 + 1));
      bits[number / 64] |= std::uint64_t{1} << number % 64;
      at.written = written_.intern(bits);
    }
    const std::uint32_t telling = std::max(plan.size.min, plan.is_object ? 0 : size32(plan.fixed));
    if (at.count < telling || plan.size.max != unbounded) ++at.count;
    if (at.count >= plan.remembered) {
      at.taken = no_text;
      at.newest = no_index;
    }
    at.owed &= ~entry.settles;
    return moved(at, before_value, entry.value);
  }

  [[nodiscard]] const container_plan& plan_of(const place& at) const { return plan_->containers[at.container]; }

  [[nodiscard]] std::uint64_t written(const place& at, std::uint32_t group) const {
    return group < written_[at.written].size() ? written_[at.written][group] : 0;
  }

  /// What may become of the members under conditions if this entry comes next.
  [[nodiscard]] std::vector<case_set> cases_with(const place& at, std::uint32_t entry) const {
    const container_plan& plan = plan_of(at);
    std::vector<case_set> left = cases_.copy(at.cases);
    if (left.empty()) return left;
    for (std::uint32_t passed = 0; plan.is_ordered && passed < std::min(entry, size32(plan.fixed)); ++passed) {
      if (plan.fixed[passed].slot != no_index) leave_out(left[plan.fixed[passed].slot]);
    }
    if (entry < plan.fixed.size() && plan.fixed[entry].slot != no_index) left[plan.fixed[entry].slot] &= ~absent_case;
    return left;
  }

  /// A member that has come can no longer be absent, and keeps its case.
  static void leave_out(case_set& cases) { cases = (cases & absent_case) != 0 ? absent_case : cases; }

  /// Whether the conditions can hold after this entry, and the members that it passes over are not needed for the size.
  [[nodiscard]] bool can_finish_after(const place& at, std::uint32_t entry) const {
    const container_plan& plan = plan_of(at);
    std::uint64_t most = std::uint64_t{at.count} + plan.fixed.size() - entry;
    for (const entry_plan& other : plan.open) most += other.room;
    return (!plan.is_ordered || most >= plan.size.min) && plan.conditions.can_hold(cases_with(at, entry));
  }

  [[nodiscard]] bool has_all_members(const place& at) const {
    std::vector<case_set> left = cases_.copy(at.cases);
    std::for_each(left.begin(), left.end(), leave_out);
    return missing(at) == 0 && plan_of(at).conditions.can_hold(left);
  }

  /// Whether all that is owed still fits after an entry that is not required.
  [[nodiscard]] bool has_room(const place& at, std::uint32_t settles) const {
    const auto owed = static_cast<unsigned>(std::popcount(at.owed & ~settles));
    return std::uint64_t{at.count} + 1 + missing(at) + owed <= plan_of(at).size.max;
  }

  /// How many required members are still to come.
  [[nodiscard]] std::uint32_t missing(const place& at) const {
    const container_plan& plan = plan_of(at);
    std::uint32_t count = 0;
    for (std::uint32_t group = 0; group < plan.required.size(); ++group) {
      count += static_cast<std::uint32_t>(std::popcount(plan.required[group] & ~written(at, group)));
    }
    return count;
  }

  std::shared_ptr<const schema_plan> plan_;
  list_table<std::uint64_t> written_;
  list_table<case_set> cases_;
};

}  // namespace gradus::detail
