#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <gradus/grammar/schema/formulas.hpp>
#include <gradus/grammar/schema/terms.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Brings schemas into normal form, by intersection and subtraction of sets of values. Terms that are seen to be empty
/// are dropped on the way. That only keeps the sets small: the plan decides emptiness for good.
class schema_algebra : public term_algebra {
 public:
  static constexpr std::size_t max_alternatives = 1024;
  static constexpr std::size_t max_work = 20'000'000;
  static constexpr int max_nesting = 200;

  /// Thrown where a schema's form is needed while it is being worked out, or too many are.
  struct unfinished {
    bool is_circular;
  };

  using term_algebra::term_algebra;
  schema_algebra(const schema_algebra&) = delete;
  schema_algebra& operator=(const schema_algebra&) = delete;
  virtual ~schema_algebra() = default;

  const value_set& values(schema_id id) {
    if (id >= forms_.size()) forms_.resize(id + 1);
    if (forms_[id].values) return *forms_[id].values;
    if (forms_[id].is_open || nesting_ == max_nesting) throw unfinished{forms_[id].is_open};
    spend(100);
    const opened guard(*this, id);
    auto found = std::make_unique<const value_set>(work_out(id));
    return *(forms_[id].values = std::move(found));
  }

  value_set intersect(const value_set& a, const value_set& b) {
    return {a.constants & b.constants, intersect(a.numbers, b.numbers), intersect(a.strings, b.strings),
            intersect(a.arrays, b.arrays), intersect(a.objects, b.objects)};
  }

  value_set subtract(value_set a, const value_set& b) {
    a.constants &= ~b.constants;
    for (const number_term& term : b.numbers) subtract(a.numbers, term);
    for (const string_term& term : b.strings) subtract(a.strings, term);
    for (const array_term& term : b.arrays) subtract(a.arrays, term);
    for (const object_term& term : b.objects) subtract(a.objects, term);
    return a;
  }

  template <class Term>
  std::vector<Term> intersect(const std::vector<Term>& a, const std::vector<Term>& b) {
    return product(a, b);
  }

  /// Where the shapes would multiply, one side stays a choice within each term of the other.
  std::vector<object_term> intersect(const std::vector<object_term>& a, const std::vector<object_term>& b) {
    const bool keeps_b = is_choice(b) && (b.size() <= a.size() || !is_choice(a));
    if (!keeps_b && !is_choice(a)) return product(a, b);
    const std::size_t most = std::max(few_shapes, a.size() + b.size());
    if (std::vector<object_term> shapes = product(a, b, most); shapes.size() <= most) return shapes;
    return keeps_b ? product(a, {as_choice(b)}) : product({as_choice(a)}, b);
  }

  /// The intersection of each term with each, given up once there are more than `most`.
  template <class Term>
  std::vector<Term> product(const std::vector<Term>& a, const std::vector<Term>& b, std::size_t most = unbounded) {
    std::vector<Term> result;
    for (const Term& x : a) {
      for (const Term& y : b) {
        add_meet(result, x, y);
        if (result.size() > most) return result;
      }
    }
    return result;
  }

  bool is_surely_empty(schema_id id) { return is_empty(id, lookahead); }

  void spend(std::size_t work) {
    work_ += work;
    if (work_ > max_work) fail(failure_code::limit_exceeded, "grammar: the schema's logic is too large");
  }

 protected:
  /// Reads a condition that comes from the document.
  virtual value_set read(const schema_condition& condition) = 0;

 private:
  static constexpr std::size_t few_shapes = 8;
  static constexpr int lookahead = 3;  // How far down a conflict between required members is looked for.

  struct form {
    std::unique_ptr<const value_set> values;
    bool is_open = false;
    int searched = 0;  ///< The lookahead at which it was last seen not to be empty.
  };

  struct opened {
    schema_algebra& algebra;
    schema_id id;
    opened(schema_algebra& owner, schema_id schema) : algebra(owner), id(schema) { set(true); }
    opened(const opened&) = delete;
    opened& operator=(const opened&) = delete;
    ~opened() { set(false); }
    void set(bool is_open) const {
      algebra.forms_[id].is_open = is_open;
      algebra.nesting_ += is_open ? 1 : -1;
    }
  };

  value_set work_out(schema_id id) {
    std::vector<std::uint32_t> parts(formulas.parts(id).begin(), formulas.parts(id).end());
    const auto is_positive = [&](std::uint32_t part) { return formulas[part].kind != schema_condition::negation; };
    if (parts.size() == 1 && is_positive(parts[0])) return read(schema_condition(formulas[parts[0]]));
    value_set result = value_set::everything(pool.universe());
    for (const std::uint32_t part : parts) {
      if (is_positive(part)) result = intersect(result, values(formulas.alone(part)));
    }
    for (const std::uint32_t part : parts) {
      if (!is_positive(part)) result = subtract(std::move(result), values(formulas[part].negated));
    }
    return result;
  }

  template <class Term>
  void add_meet(std::vector<Term>& terms, const Term& a, const Term& b) {
    if (are_disjoint(a, b)) return;
    Term both = meet(a, b);
    if constexpr (std::equality_comparable<Term>) {
      spend(terms.size());
      if (std::find(terms.begin(), terms.end(), both) != terms.end()) return;
      if (terms.size() >= max_alternatives) {
        fail(failure_code::limit_exceeded, "grammar: a value has more than ", max_alternatives, " alternative shapes");
      }
    }
    terms.push_back(std::move(both));
  }

  template <class Term>
  void subtract(std::vector<Term>& terms, const Term& removed) {
    std::vector<Term> touched;
    for (Term& term : std::exchange(terms, {}))
      (are_disjoint(term, removed) ? terms : touched).push_back(std::move(term));
    if (touched.empty()) return;
    for (Term& rest : intersect(touched, violations(removed))) terms.push_back(std::move(rest));
  }

  template <class Term>
  bool are_disjoint(const Term& a, const Term& b) {
    spend(10);
    return is_empty(meet(a, b), lookahead);
  }

  /// Spares building the intersection: most alternatives are told apart by one required member.
  bool are_disjoint(const object_term& a, const object_term& b) {
    spend(10 * (1 + a.choices.size() + b.choices.size()) + a.named.size() + b.named.size());
    const auto conflicts = [&](const object_term& x, const object_term& y) {
      return std::any_of(x.named.begin(), x.named.end(), [&](const property& each) {
        return each.is_required && is_empty(meet(each, member(y, each.name)).schema, lookahead);
      });
    };
    return is_empty(meet(a.size, b.size)) || conflicts(a, b) || conflicts(b, a) || !has_room(a, b) || !has_room(b, a);
  }

  /// False if `holder` is closed, and names no key that could be one of the witnesses that `asker` needs.
  bool has_room(const object_term& holder, const object_term& asker) {
    const bool is_closed =
        std::count(holder.rules.begin(), holder.rules.end(), key_rule{pool.universe(), no_value}) > 0;
    return std::all_of(asker.witnesses.begin(), asker.witnesses.end(), [&](const key_rule& witness) {
      if (witness.keys == no_text || is_empty(witness.schema, lookahead)) return false;
      return !is_closed || pool.both(names_of(holder), witness.keys) != no_text;
    });
  }

  // These say that something is surely empty. False means that it may not be.

  bool is_empty(schema_id id, int depth) {
    if (id == any_value || id == no_value || depth == 0) return id == no_value;
    if (id < forms_.size() && forms_[id].searched >= depth) return false;
    try {
      const value_set& set = values(id);
      const auto are_empty = [&](const auto& terms) {
        return std::all_of(terms.begin(), terms.end(), [&](const auto& term) { return is_empty(term, depth - 1); });
      };
      spend(1 + set.arrays.size() + set.objects.size());
      if (set.constants == 0 && set.numbers.empty() && set.strings.empty() && are_empty(set.arrays) &&
          are_empty(set.objects)) {
        return true;
      }
    } catch (const unfinished&) {
      return false;
    }
    forms_[id].searched = depth;
    return false;
  }

  static bool is_empty(count_range range) { return range.min > range.max; }

  static bool is_empty(const number_term& term, int /*depth*/) {
    if (term.low.value != term.high.value) {
      return term.low.value > term.high.value || (!term.allows_integers && !term.allows_fractions);
    }
    const bool is_whole = term.low.value == std::floor(term.low.value);
    return term.low.is_open || term.high.is_open || !(is_whole ? term.allows_integers : term.allows_fractions);
  }

  bool is_empty(const string_term& term, int /*depth*/) {
    return spelling.with_length(term.pattern, term.length.min, term.length.max) == no_text;
  }

  bool is_empty(const array_term& term, int depth) {
    spend(term.prefix.size());
    for (std::uint32_t i = 0; i < term.size.min && i <= term.prefix.size(); ++i) {
      if (is_empty(term.item(i), depth)) return true;
    }
    return is_empty(term.size) || std::any_of(term.witnesses.begin(), term.witnesses.end(), [&](item_witness witness) {
             const schema_id place = witness.start < term.prefix.size() ? any_value : term.rest;
             return is_empty(formulas.both(place, witness.schema), depth);
           });
  }

  bool is_empty(const object_term& term, int depth) {
    return std::any_of(term.named.begin(), term.named.end(),
                       [&](const property& each) { return each.is_required && is_empty(each.schema, depth); });
  }

  std::vector<form> forms_;
  std::size_t work_ = 0;
  int nesting_ = 0;
};

}  // namespace gradus::detail
