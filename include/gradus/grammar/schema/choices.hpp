#pragma once

// What becomes of the choices of an object's term: conditions where the network can solve them, and else shapes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/grammar/schema/algebra.hpp>
#include <gradus/grammar/schema/conditions.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

template <class Visit>
void for_each_chosen_member(const object_term& term, const Visit& visit) {
  for (const member_choice& choice : term.choices) {
    for (const std::vector<property>& alternative : choice)
      std::for_each(alternative.begin(), alternative.end(), visit);
  }
}

/// The same term, naming every member that its choices speak of.
inline object_term with_chosen_names(schema_algebra& algebra, const object_term& term) {
  object_term names;
  for_each_chosen_member(term, [&](const property& each) { names.named.push_back({each.name}); });
  sort_unique(names.named);
  return names.named.empty() ? term : algebra.meet(term, names);
}

/// Terms without choices that together equal `term`.
inline std::vector<object_term> multiplied_out(schema_algebra& algebra, object_term term) {
  const std::vector<member_choice> choices = std::exchange(term.choices, {});
  std::vector<object_term> shapes{std::move(term)};
  for (const member_choice& choice : choices) {
    std::vector<object_term> ways;
    for (const std::vector<property>& alternative : choice) ways.push_back({.named = alternative});
    shapes = algebra.product(shapes, ways);
  }
  return shapes;
}

/// Turns the choices of a term from `with_chosen_names` into conditions.
class condition_planner {
 public:
  condition_planner(schema_algebra& algebra, const object_term& term) : algebra_(algebra), term_(term) {
    for_each_chosen_member(term, [&](const property& each) {
      std::vector<schema_id>& asked = members_[each.name].asked;
      if (each.schema != any_value && each.schema != no_value) asked.push_back(each.schema);
    });
  }

  /// Nothing if members would have to be counted too, or if one has too many kinds of values.
  std::optional<member_conditions> run() {
    const auto is_required = [](const property& each) { return each.is_required; };
    const bool is_large_enough =
        term_.rules.empty() || term_.size.min <= std::count_if(term_.named.begin(), term_.named.end(), is_required);
    if (!is_large_enough || term_.size.max != unbounded || !term_.witnesses.empty()) return std::nullopt;

    member_conditions conditions;
    for (auto& [name, member] : members_) {
      const property whole = algebra_.member(term_, name);
      if (!split(member, whole.schema)) return std::nullopt;
      member.slot = size32(conditions.values);
      std::vector<schema_id>& values = conditions.values.emplace_back();
      for (const value_kind& kind : member.kinds) values.push_back(kind.schema);
      conditions.cases.push_back(cases_of({.name = name, .is_required = whole.is_required}));
    }
    for (const member_choice& choice : term_.choices) {
      member_conditions::choice& ways = conditions.choices.emplace_back();
      for (const std::vector<property>& alternative : choice) {
        member_conditions::alternative& demands = ways.emplace_back();
        for (const property& each : alternative) demands.push_back({slot_of(each.name), cases_of(each)});
      }
    }
    return conditions;
  }

  /// After `run`. `no_index` for a member that is free.
  [[nodiscard]] std::uint32_t slot_of(regex_id name) const {
    const auto found = members_.find(name);
    return found == members_.end() ? no_index : found->second.slot;
  }

 private:
  struct value_kind {
    schema_id schema;
    std::vector<schema_id> fits = {};  ///< Of those that are asked.
  };

  struct chosen_member {
    std::vector<schema_id> asked;
    std::vector<value_kind> kinds;
    std::uint32_t slot = no_index;
  };

  /// Sorts a member's values by the schemas that they fit.
  bool split(chosen_member& member, schema_id whole) {
    schema_formulas& formulas = algebra_.formulas;
    sort_unique(member.asked);
    member.kinds = {{whole}};
    for (const schema_id asked : member.asked) {
      for (value_kind& kind : std::exchange(member.kinds, {})) {
        const schema_id fitting = formulas.both(kind.schema, asked);
        // Kinds that overlap only cost time, whereas the negation of an array or an object may be refused.
        const value_set& values = algebra_.values(fitting);
        const bool is_scalar = values.arrays.empty() && values.objects.empty();
        member.kinds.push_back(
            {is_scalar ? formulas.both(kind.schema, formulas.negation(asked)) : kind.schema, kind.fits});
        kind.fits.push_back(asked);
        member.kinds.push_back({fitting, std::move(kind.fits)});
      }
      std::erase_if(member.kinds, [&](const value_kind& kind) { return algebra_.is_surely_empty(kind.schema); });
      if (member.kinds.size() > max_value_cases) return false;
    }
    return true;
  }

  [[nodiscard]] case_set cases_of(const property& demand) const {
    const std::vector<value_kind>& kinds = members_.at(demand.name).kinds;
    case_set cases = demand.is_required ? 0 : absent_case;
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      if (demand.schema == any_value || std::count(kinds[i].fits.begin(), kinds[i].fits.end(), demand.schema) > 0) {
        cases |= value_case(i);
      }
    }
    return cases;
  }

  schema_algebra& algebra_;
  const object_term& term_;
  std::map<regex_id, chosen_member> members_;  // By name.
};

}  // namespace gradus::detail
