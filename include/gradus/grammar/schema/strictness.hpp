#pragma once

// Strict mode narrows an object once all its schemas are combined. Closing each schema on its own would make an
// `allOf` of two lists of properties empty, and would widen whatever is negated.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <gradus/grammar/schema/algebra.hpp>
#include <gradus/grammar/schema/choices.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// Takes from a term that declares properties the members which no schema of it declares, requires or provides for.
inline object_term without_undeclared(schema_algebra& algebra, object_term term) {
  regex_pool& pool = algebra.pool;
  const bool needs_others = term.other_keys == no_text && term.size.min > term.declared.size();
  if (term.declared.empty() || term.other_keys == pool.universe() || needs_others) return term;
  word_set wanted;
  for (const regex_id name : term.declared) wanted.insert(name);
  for_each_chosen_member(term, [&](const property& each) {
    if (each.is_required) wanted.insert(each.name);
  });
  for (property& each : term.named) {
    if (each.is_required || wanted.find(each.name) != nullptr) continue;
    if (!pool.matches(term.other_keys, algebra.text_of(each.name))) each.schema = no_value;
  }
  term.rules.push_back({pool.without(pool.universe(), term.other_keys), no_value});
  sort_unique(term.rules);
  return term;
}

/// The named members, with those that are declared first and in that order.
inline std::vector<property> in_declared_order(const object_term& term) {
  word_map<std::uint32_t> ranks;
  for (const regex_id name : term.declared) ranks.insert(name, size32(ranks));
  const auto rank_of = [&](const property& each) {
    const std::uint32_t* rank = ranks.find(each.name);
    return rank != nullptr ? *rank : no_index;
  };
  std::vector<property> members = term.named;
  std::sort(members.begin(), members.end(), [&](const property& a, const property& b) {
    return std::pair(rank_of(a), a.name) < std::pair(rank_of(b), b.name);
  });
  return members;
}

}  // namespace gradus::detail
