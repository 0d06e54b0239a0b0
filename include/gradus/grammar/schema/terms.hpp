#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/schema/formulas.hpp>
#include <gradus/grammar/schema/spelling.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// The intersection of two terms, and the complement of one. Both are exact.
class term_algebra {
 public:
  explicit term_algebra(regex_pool& pool) : pool(pool), spelling(pool) {}

  regex_pool& pool;
  json_spelling spelling;
  schema_formulas formulas;

  regex_id name_of(std::string_view key) { return spelled_name(json_spelling::spell(key)); }

  regex_id spelled_name(std::string spelled) {
    const regex_id name = json_spelling::literal(pool, spelled);
    names_.insert(name, std::move(spelled));
    return name;
  }

  /// The reference lasts until the next name is made.
  const std::string& text_of(regex_id name) { return *names_.find(name); }

  /// All that a term asks of the member with this name.
  property member(const object_term& term, regex_id name) {
    const auto found = std::lower_bound(term.named.begin(), term.named.end(), property{name});
    if (found != term.named.end() && found->name == name) return *found;
    property result{name};
    for (const key_rule& rule : term.rules) {
      if (rule.keys == pool.universe() || pool.matches(rule.keys, text_of(name))) {
        result.schema = formulas.both(result.schema, rule.schema);
      }
    }
    return result;
  }

  regex_id names_of(const object_term& term) {
    std::vector<regex_id> names(term.named.size());
    std::transform(term.named.begin(), term.named.end(), names.begin(), [](const property& each) { return each.name; });
    return pool.choice(names);
  }

  /// Removing one set after another gives one difference, not a chain that passes the depth of an expression.
  regex_id minus(regex_id texts, regex_id removed) {
    const regex_node node = pool[texts];
    if (node.kind != regex_kind::without) return pool.without(texts, removed);
    return pool.without(node.a, pool.choice(node.b, removed));
  }

  static number_term meet(number_term a, const number_term& b) {
    if (std::pair(b.low.value, b.low.is_open) > std::pair(a.low.value, a.low.is_open)) a.low = b.low;
    if (std::pair(-b.high.value, b.high.is_open) > std::pair(-a.high.value, a.high.is_open)) a.high = b.high;
    a.allows_integers &= b.allows_integers;
    a.allows_fractions &= b.allows_fractions;
    a.steps.insert(a.steps.end(), b.steps.begin(), b.steps.end());
    return a;
  }

  string_term meet(const string_term& a, const string_term& b) {
    const regex_node other = pool[b.pattern];
    const bool is_complement = other.kind == regex_kind::without && other.a == pool.universe();
    return {is_complement ? minus(a.pattern, other.b) : pool.both(a.pattern, b.pattern), meet(a.length, b.length)};
  }

  array_term meet(const array_term& a, const array_term& b) {
    array_term result{.rest = formulas.both(a.rest, b.rest),
                      .witnesses = joined(a.witnesses, b.witnesses),
                      .size = meet(a.size, b.size),
                      .is_unique = a.is_unique || b.is_unique};
    for (std::uint32_t i = 0; i < std::max(a.prefix.size(), b.prefix.size()); ++i) {
      result.prefix.push_back(formulas.both(a.item(i), b.item(i)));
    }
    return result;
  }

  object_term meet(const object_term& a, const object_term& b) {
    object_term result{.named = joined(a.named, b.named),
                       .rules = joined(a.rules, b.rules),
                       .witnesses = joined(a.witnesses, b.witnesses),
                       .size = meet(a.size, b.size),
                       .choices = joined(a.choices, b.choices),
                       .declared = appended(a.declared, b.declared),
                       .other_keys = pool.choice(a.other_keys, b.other_keys)};
    const auto have_one_name = [](const property& x, const property& y) { return x.name == y.name; };
    result.named.erase(std::unique(result.named.begin(), result.named.end(), have_one_name), result.named.end());
    for (property& each : result.named) each = meet(member(a, each.name), member(b, each.name));
    return result;
  }

  /// Whether there are several terms, and each only speaks of named members.
  static bool is_choice(const std::vector<object_term>& terms) {
    return terms.size() > 1 && std::all_of(terms.begin(), terms.end(), [](const object_term& term) {
             return term.rules.empty() && term.witnesses.empty() && term.size == count_range{} && term.choices.empty();
           });
  }

  /// The union of such terms as one term.
  object_term as_choice(const std::vector<object_term>& terms) {
    object_term result;
    result.choices.resize(1);
    for (const object_term& term : terms) {
      result.choices[0].push_back(term.named);
      result.declared = appended(std::move(result.declared), term.declared);
      result.other_keys = pool.choice(result.other_keys, term.other_keys);
    }
    return result;
  }

  property meet(const property& a, const property& b) {
    return {a.name, formulas.both(a.schema, b.schema), a.is_required || b.is_required};
  }

  static count_range meet(count_range a, count_range b) { return {std::max(a.min, b.min), std::min(a.max, b.max)}; }

  // Each of these lists the ways in which a value of the term's type can fail it.

  static std::vector<number_term> violations(const number_term& term) {
    const number_term any;
    std::vector<number_term> ways;
    if (term.low.value != any.low.value) ways.push_back({.high = {term.low.value, !term.low.is_open}});
    if (term.high.value != any.high.value) ways.push_back({.low = {term.high.value, !term.high.is_open}});
    if (!term.allows_integers) ways.push_back({.allows_fractions = false});
    if (!term.allows_fractions) ways.push_back({.allows_integers = false});
    for (const number_step& step : term.steps) ways.push_back({.steps = {{step.size, !step.divides}}});
    return ways;
  }

  std::vector<string_term> violations(const string_term& term) {
    std::vector<string_term> ways{{pool.without(pool.universe(), term.pattern)}};
    for (const count_range length : violations(term.length)) ways.push_back({pool.universe(), length});
    return ways;
  }

  std::vector<array_term> violations(const array_term& term) {
    if (term.is_unique) fail(failure_code::unsupported, "grammar: a `uniqueItems` that must not hold is not supported");
    std::vector<array_term> ways;
    for (const count_range size : violations(term.size)) ways.push_back({.size = size});
    for (std::uint32_t i = 0; i < term.prefix.size(); ++i) {
      ways.push_back({.prefix = std::vector(i, any_value), .size = {.min = i + 1}});
      ways.back().prefix.push_back(formulas.negation(term.prefix[i]));
    }
    if (term.rest != any_value) ways.push_back({.witnesses = {{size32(term.prefix), formulas.negation(term.rest)}}});
    for (const item_witness& witness : term.witnesses) {
      ways.push_back({.prefix = std::vector(witness.start, any_value), .rest = formulas.negation(witness.schema)});
    }
    return ways;
  }

  std::vector<object_term> violations(const object_term& term) {
    std::vector<object_term> ways;
    for (const count_range size : violations(term.size)) ways.push_back({.size = size});
    for (const property& each : term.named) {
      if (each.is_required || each.schema != any_value) ways.push_back({.named = {violation(each)}});
    }
    for (const member_choice& choice : term.choices) {
      object_term& way = ways.emplace_back();
      for (const std::vector<property>& alternative : choice) {
        member_choice& failing = way.choices.emplace_back();
        for (const property& each : alternative) failing.push_back({violation(each)});
      }
    }
    for (const key_rule& rule : term.rules) {
      ways.push_back({.witnesses = {{pool.without(rule.keys, names_of(term)), formulas.negation(rule.schema)}}});
    }
    for (const key_rule& witness : term.witnesses) {
      ways.push_back({.rules = {{witness.keys, formulas.negation(witness.schema)}}});
    }
    return ways;
  }

 private:
  /// A required member that is missing or wrong is one way, which keeps `oneOf` over tagged objects small.
  property violation(const property& each) { return {each.name, formulas.negation(each.schema), !each.is_required}; }

  static std::vector<count_range> violations(count_range range) {
    std::vector<count_range> ways;
    if (range.min > 0) ways.push_back({.max = range.min - 1});
    if (range.max != unbounded) ways.push_back({.min = range.max + 1});
    return ways;
  }

  template <class T>
  static std::vector<T> joined(std::vector<T> a, const std::vector<T>& b) {
    a.insert(a.end(), b.begin(), b.end());
    sort_unique(a);
    return a;
  }

  /// `a`, and then those of `b` that it lacks.
  static std::vector<regex_id> appended(std::vector<regex_id> a, const std::vector<regex_id>& b) {
    if (b.empty()) return a;
    word_set known;
    for (const regex_id name : a) known.insert(name);
    std::copy_if(b.begin(), b.end(), std::back_inserter(a), [&](regex_id name) { return known.insert(name); });
    return a;
  }

  word_map<std::string> names_;
};

}  // namespace gradus::detail
