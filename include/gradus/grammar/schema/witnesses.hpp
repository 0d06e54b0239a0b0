#pragma once

// "Some item fits" and "some member fits" come from `contains` and from negation. Where the entry in question is one
// that the term speaks of by position or by name, that is a case of its own, with no witness left to look for.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/schema/algebra.hpp>
#include <gradus/grammar/schema/value_set.hpp>

namespace gradus::detail {

/// A witness with no more keys than this gets a case for each, so that other members cannot use them all up.
inline constexpr std::size_t max_listed_keys = 64;

/// Visits terms that together equal `term`, and whose witnesses lie past the prefix.
template <class Visit>
void for_each_witness_case(schema_algebra& algebra, const array_term& term, const Visit& visit) {
  if (term.witnesses.empty()) return visit(term);
  std::vector<array_term> cases{term};
  array_term& base = cases.front();
  base.witnesses.clear();
  for (const item_witness& witness : term.witnesses) {
    base.prefix.resize(std::max<std::size_t>(base.prefix.size(), witness.start), term.rest);
  }
  const std::uint32_t fixed = size32(base.prefix);
  for (const item_witness& witness : term.witnesses) {
    std::vector<array_term> ways{{.witnesses = {{fixed, witness.schema}}}};
    for (std::uint32_t i = witness.start; i < fixed; ++i) {
      algebra.spend(i);
      ways.push_back({.prefix = std::vector(i, any_value), .size = {.min = i + 1}});
      ways.back().prefix.push_back(witness.schema);
    }
    cases = algebra.product(cases, ways);
  }
  for (const array_term& each : cases) visit(each);
}

/// Visits terms that together equal `term`, and whose witnesses are members that it does not name.
template <class Visit>
void for_each_witness_case(schema_algebra& algebra, const object_term& term, const Visit& visit) {
  if (term.witnesses.empty()) return visit(term);
  object_term base = term;
  base.witnesses.clear();
  for (const key_rule& witness : term.witnesses) {
    for (std::string& key :
         all_texts(algebra.pool, witness.keys, max_listed_keys).value_or(std::vector<std::string>{})) {
      base = algebra.meet(base, {.named = {{algebra.spelled_name(std::move(key))}}});
    }
  }
  std::vector<object_term> cases{base};
  for (const key_rule& witness : term.witnesses) {
    std::vector<object_term> ways{
        {.witnesses = {{algebra.pool.without(witness.keys, algebra.names_of(base)), witness.schema}}}};
    for (const property& each : base.named) {
      if (!algebra.pool.matches(witness.keys, algebra.text_of(each.name))) continue;
      ways.push_back({.named = {{each.name, witness.schema, true}}});
      if (each.is_required && witness.schema == any_value) {  // It holds already, and the other cases add nothing.
        ways = {object_term{}};
        break;
      }
    }
    cases = algebra.product(cases, ways);
  }
  for (const object_term& each : cases) visit(each);
}

}  // namespace gradus::detail
