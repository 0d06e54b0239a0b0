#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/analysis.hpp>
#include <gradus/grammar/schema/choices.hpp>
#include <gradus/grammar/schema/numbers.hpp>
#include <gradus/grammar/schema/plan.hpp>
#include <gradus/grammar/schema/reader.hpp>
#include <gradus/grammar/schema/strictness.hpp>
#include <gradus/grammar/schema/witnesses.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Plans every schema that a document can reach. All refusals happen here, before any text is written.
class schema_planner {
 public:
  static constexpr std::size_t max_witnesses = 6;
  static constexpr std::size_t max_key_classes = 256;
  static constexpr std::uint32_t max_distinct = 10'000;

  explicit schema_planner(schema_reader& reader)
      : reader_(reader), pool_(reader.pool), numbers_(pool_), quote_(pool_.literal("\"")) {}

  schema_plan run() && {
    plan_.root = reach(reader_.schema_of(reader_.document.root()));
    while (!agenda_.empty()) {
      const schema_id id = agenda_.back();
      agenda_.pop_back();
      value_plan planned = plan_value(id);
      plan_.values[id] = std::move(planned);
    }
    plan_.drop_impossible();
    return std::move(plan_);
  }

 private:
  schema_id reach(schema_id id) {
    plan_.values.resize(std::max<std::size_t>(plan_.values.size(), id + 1));
    if (reached_.insert(id)) agenda_.push_back(id);
    return id;
  }

  value_plan plan_value(schema_id id) {
    if (const nlohmann::json* source = reader_.formulas.source_of(id)) reader_.blamed = source;
    const value_set& set = reader_.values(id);
    value_plan value{.scalars = scalars(set, false), .containers = {}, .strings = set.strings};
    const auto add = [&](container_plan container) {
      value.containers.push_back(size32(plan_.containers));
      plan_.containers.push_back(std::move(container));
    };
    const auto add_cases = [&](const auto& whole) {
      for_each_witness_case(reader_, whole, [&](const auto& term) { add(plan_container(term)); });
    };
    for (const array_term& term : set.arrays) add_cases(term);
    for (const object_term& written : set.objects) {
      const object_term term = without_undeclared(reader_, with_chosen_names(reader_, written));
      if (std::optional<container_plan> object = plan_with_conditions(term)) {
        add(std::move(*object));
      } else {
        for (const object_term& shape : multiplied_out(reader_, term)) add_cases(shape);
      }
    }
    return value;
  }

  /// One expression for each type, so that all places that take, say, any string share its masks.
  std::vector<regex_id> scalars(const value_set& set, bool needs_one_spelling) {
    std::vector<regex_id> numbers;
    for (number_term term : set.numbers) {
      if (needs_one_spelling && term.low.value == term.high.value)
        term.allows_fractions = std::fmod(term.low.value, 1) != 0;
      numbers.push_back(numbers_(term));
    }
    std::vector<regex_id> strings;
    for (const auto& [pattern, length] : set.strings) {
      const regex_id content = pattern == pool_.universe() && !needs_one_spelling
                                   ? reader_.spelling.free_text(length.min, length.max)
                                   : reader_.spelling.with_length(pattern, length.min, length.max);
      strings.push_back(pool_.sequence(quote_, content, quote_));
    }
    const auto word = [&](unsigned bit, const char* text) {
      return (set.constants & bit) != 0 ? pool_.literal(text) : no_text;
    };
    std::vector<regex_id> result{pool_.choice(numbers), pool_.choice(strings), word(value_set::null_bit, "null"),
                                 word(value_set::false_bit, "false"), word(value_set::true_bit, "true")};
    std::erase(result, no_text);
    return result;
  }

  container_plan plan_container(const array_term& term) {
    container_plan array{.size = term.size, .witnesses = witness_bits(term.witnesses.size(), term.size)};
    for (const schema_id item : term.prefix) array.fixed.push_back({reach(item)});
    if (term.is_unique && term.size.max > 1) {
      plan_unique_items(array, term);
      return array;
    }
    std::vector<std::optional<schema_id>> witnesses;
    witnesses.reserve(term.witnesses.size());
    for (const item_witness& witness : term.witnesses) witnesses.emplace_back(witness.schema);
    add_open_entries(array, {.value = term.rest, .room = unbounded}, witnesses);
    return array;
  }

  /// Items are told apart by their text, so each value must have just one.
  void plan_unique_items(container_plan& array, const array_term& term) {
    const nlohmann::json* place = reader_.blamed;
    const value_set& items = reader_.values(term.rest);
    const auto has_many_spellings = [](const number_term& number) {
      const long double size = std::fabs(number.low.value);
      return number.allows_fractions && (number.low.value != number.high.value || (size > 0 && size < 1e-4L));
    };
    if (!term.prefix.empty() || !term.witnesses.empty() || !items.arrays.empty() || !items.objects.empty() ||
        std::any_of(items.numbers.begin(), items.numbers.end(), has_many_spellings)) {
      reader_.document.refuse(place->contains("uniqueItems") ? place->at("uniqueItems") : *place,
                              failure_code::unsupported,
                              "`uniqueItems` is supported only for lists of strings, integers and scalar constants");
    }
    array.unique_items = pool_.choice(scalars(items, true));
    array.remembered = unbounded;
    array.open.push_back({.value = reach(term.rest), .room = room_in(array.unique_items, term.size.min)});
  }

  std::optional<container_plan> plan_with_conditions(const object_term& term) {
    if (term.choices.empty()) return std::nullopt;
    condition_planner planner(reader_, term);
    std::optional<member_conditions> conditions = planner.run();
    if (!conditions) return std::nullopt;
    container_plan object = plan_container(term);
    const std::vector<property> members = in_declared_order(term);
    for (std::size_t i = 0; i < members.size(); ++i) object.fixed[i].slot = planner.slot_of(members[i].name);
    for (const std::vector<schema_id>& kinds : conditions->values) {
      for (const schema_id kind : kinds) reach(kind);
    }
    object.conditions = std::move(*conditions);
    return object;
  }

  container_plan plan_container(const object_term& term) {
    reader_.spend(10 * term.named.size());
    container_plan object{.is_object = true,
                          .size = term.size,
                          .witnesses = witness_bits(term.witnesses.size(), term.size),
                          .is_ordered = !term.declared.empty()};
    for (const property& each : in_declared_order(term)) {
      const regex_id key = json_spelling::literal(pool_, reader_.text_of(each.name) + '"');
      object.fixed.push_back({.value = reach(each.schema), .key = key, .is_required = each.is_required});
    }
    // A key that came twice would count twice, or overwrite a witness. Otherwise it does no harm.
    object.remembered = term.size.min > 1 ? term.size.min : 0;
    for (const key_rule& witness : term.witnesses) {
      if (witness.schema != any_value) object.remembered = unbounded;
    }
    for (const key_rule& keys : key_classes(term)) {
      std::vector<std::optional<schema_id>> witnesses;
      for (const key_rule& witness : term.witnesses) {
        witnesses.push_back(pool_.both(keys.keys, witness.keys) != no_text ? std::optional(witness.schema)
                                                                           : std::nullopt);
        if (witnesses.back() && all_texts(pool_, keys.keys, max_listed_keys)) {
          fail(failure_code::unsupported,
               "grammar: a negated `patternProperties` that overlaps others is not supported");
        }
      }
      const entry_plan entry{
          .value = keys.schema, .key = pool_.sequence(keys.keys, quote_), .room = room_in(keys.keys, term.size.min)};
      add_open_entries(object, entry, witnesses);
    }
    return object;
  }

  /// Splits the keys that are not named into classes that no pattern tells apart.
  std::vector<key_rule> key_classes(const object_term& term) {
    std::vector<key_rule> classes{{pool_.universe(), any_value}};
    const auto split = [&](regex_id keys, schema_id schema) {
      for (const key_rule& old : std::exchange(classes, {})) {
        if (schema != no_value) {
          const regex_id shared = pool_.both(old.keys, keys);
          classes.push_back(shared == no_text ? old : key_rule{shared, reader_.formulas.both(old.schema, schema)});
          if (shared == no_text) continue;
        }
        classes.push_back({reader_.minus(old.keys, keys), old.schema});
      }
      std::erase_if(classes, [](const key_rule& each) { return each.keys == no_text; });
      if (classes.size() > max_key_classes) {
        fail(failure_code::limit_exceeded, "grammar: `patternProperties` overlap in more than ", max_key_classes,
             " ways");
      }
    };
    for (const key_rule& rule : term.rules) split(rule.keys, rule.schema);
    for (const key_rule& witness : term.witnesses) split(witness.keys, any_value);
    if (!classes.empty()) split(reader_.names_of(term), no_value);
    return classes;
  }

  /// Adds `plain`, and a variant of it for each set of the witnesses that it could be.
  void add_open_entries(container_plan& container, entry_plan plain,
                        const std::vector<std::optional<schema_id>>& witnesses) {
    const std::size_t first = container.open.size();
    container.open.push_back(plain);
    for (std::size_t bit = 0; bit < witnesses.size(); ++bit) {
      for (std::size_t i = first, end = container.open.size(); witnesses[bit] && i < end; ++i) {
        entry_plan variant = container.open[i];
        variant.settles |= 1U << bit;
        variant.value = reader_.formulas.both(variant.value, *witnesses[bit]);
        if (variant.value == container.open[i].value) {
          container.open[i] = variant;
        } else {
          variant.room = 0;
          container.open.push_back(variant);
        }
      }
    }
    for (std::size_t i = first; i < container.open.size(); ++i) reach(container.open[i].value);
  }

  static std::uint32_t witness_bits(std::size_t count, count_range size) {
    const std::size_t limit = size.max == unbounded ? max_witnesses : 1;
    if (count > limit) {
      fail(failure_code::limit_exceeded, "grammar: `contains`, `not` and `oneOf` ask for more than ", limit,
           " special entries in one container", size.max == unbounded ? "" : " of bounded size");
    }
    return (1U << count) - 1;
  }

  std::uint32_t room_in(regex_id texts, std::uint32_t needed) {
    if (needed <= 1 || pool_[texts].is_infinite()) return unbounded;
    if (needed > max_distinct) {
      fail(failure_code::limit_exceeded, "grammar: `minItems` or `minProperties` asks for more than ", max_distinct,
           " different texts of a pattern");
    }
    const auto all = all_texts(pool_, texts, needed);
    return all ? size32(*all) : unbounded;
  }

  schema_reader& reader_;
  regex_pool& pool_;
  number_spelling numbers_;
  regex_id quote_;
  schema_plan plan_;
  word_set reached_;
  std::vector<schema_id> agenda_;
};

}  // namespace gradus::detail
