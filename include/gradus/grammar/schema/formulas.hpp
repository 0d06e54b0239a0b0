#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

struct schema_condition {
  enum kind_type : std::uint32_t { keywords, equals, negation };
  kind_type kind;
  const nlohmann::json* source = nullptr;
  schema_id negated = any_value;
};

/// Names schemas without reading them. A schema is a set of conditions, so combining the same parts again gives the
/// same id, and that is why a recursive schema has only finitely many.
class schema_formulas {
 public:
  schema_formulas() {
    sets_.intern({});
    negation(any_value);
  }

  schema_id keywords(const nlohmann::json& schema) { return of_source(schema_condition::keywords, schema); }
  schema_id equals(const nlohmann::json& value) { return of_source(schema_condition::equals, value); }

  schema_id negation(schema_id id) {
    if (parts(id).size() == 1 && (*this)[parts(id)[0]].kind == schema_condition::negation) {
      return (*this)[parts(id)[0]].negated;
    }
    return single(pair_key(id, schema_condition::negation), {.kind = schema_condition::negation, .negated = id});
  }

  schema_id both(schema_id a, schema_id b) {
    if (a == b || b == any_value || a == no_value) return a;
    if (a == any_value || b == no_value) return b;
    merged_.clear();
    std::set_union(parts(a).begin(), parts(a).end(), parts(b).begin(), parts(b).end(), std::back_inserter(merged_));
    return sets_.intern(merged_);
  }

  /// The span lasts until the next schema is named.
  [[nodiscard]] std::span<const std::uint32_t> parts(schema_id id) const { return sets_[id]; }
  const schema_condition& operator[](std::uint32_t part) const { return conditions_[part]; }

  /// The schema that has only this part.
  schema_id alone(std::uint32_t part) { return sets_.intern({&part, 1}); }

  /// A place in the document that a schema comes from, if there is one.
  [[nodiscard]] const nlohmann::json* source_of(schema_id id) const {
    while (id != any_value && (*this)[parts(id)[0]].kind == schema_condition::negation)
      id = (*this)[parts(id)[0]].negated;
    return id == any_value ? nullptr : (*this)[parts(id)[0]].source;
  }

 private:
  /// The kind fits in the low bits that alignment leaves free.
  schema_id of_source(schema_condition::kind_type kind, const nlohmann::json& source) {
    return single(reinterpret_cast<std::uintptr_t>(&source) | kind, {.kind = kind, .source = &source});
  }

  schema_id single(std::uint64_t key, const schema_condition& condition) {
    if (numbers_.insert(key, size32(conditions_))) conditions_.push_back(condition);
    return alone(*numbers_.find(key));
  }

  list_table<std::uint32_t> sets_;
  std::vector<schema_condition> conditions_;
  word_map<std::uint32_t> numbers_;
  std::vector<std::uint32_t> merged_;
};

}  // namespace gradus::detail
