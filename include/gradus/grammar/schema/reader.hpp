#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/grammar/schema/keywords.hpp>
#include <gradus/grammar/schema/tags.hpp>
#include <gradus/grammar/schema/type_reader.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Reads a schema into normal form: its types and constants, and the keywords that combine schemas.
class schema_reader final : public type_reader {
 public:
  using type_reader::type_reader;

 private:
  value_set read(const schema_condition& condition) override {
    if (condition.kind == schema_condition::equals) return constants({condition.source});
    const json* outer = std::exchange(blamed, condition.source);
    const schema_keywords keywords(document, *condition.source);
    keywords.refuse_if_present("$dynamicRef");
    keywords.refuse_if_present("$recursiveRef");
    value_set set = read_types(keywords);
    apply_constants(set, keywords);
    apply_combinations(set, keywords);
    for (const json* table :
         {keywords.object("dependencies"), keywords.object("dependentRequired"), keywords.object("dependentSchemas")}) {
      if (table != nullptr) apply_dependencies(set, *table);
    }
    blamed = outer;
    return set;
  }

  value_set read_types(const schema_keywords& keywords) {
    value_set set;
    const auto add = [&](std::string_view type) {
      if (type == "null") {
        set.constants |= value_set::null_bit;
      } else if (type == "boolean") {
        set.constants |= value_set::false_bit | value_set::true_bit;
      } else if (type == "number" || type == "integer") {
        if (set.numbers.empty()) set.numbers.push_back(meet(read_number(keywords), {.allows_fractions = false}));
        set.numbers.back().allows_fractions |= type == "number";
      } else if (type == "string") {
        set.strings.assign(1, read_string(keywords));
      } else if (type == "array") {
        set.arrays.assign(1, read_array(keywords));
      } else if (type == "object") {
        set.objects.clear();
        set.objects.push_back(read_object(keywords));
      } else {
        keywords.wrong("type", "null, boolean, number, integer, string, array or object, or a list of those");
      }
    };
    if (const json* types = keywords["type"]) {
      if (types->is_null() || types->is_object()) add("");
      for (const json& type : *types) add(type.is_string() ? text_in(type) : std::string_view());
    } else {
      for (const char* type : {"null", "boolean", "number", "string", "array", "object"}) add(type);
    }
    return set;
  }

  value_set constants(const std::vector<const json*>& listed) {
    value_set set;
    std::vector<regex_id> strings;
    for (const json* value : listed) {
      if (value->is_string()) {
        strings.push_back(json_spelling::literal(pool, json_spelling::spell(text_in(*value))));
      } else if (value->is_number()) {
        set.numbers.push_back({.low = {number_of(*value)}, .high = {number_of(*value)}});
      } else if (value->is_array()) {
        array_term& term = set.arrays.emplace_back(array_term{.size = {size32(*value), size32(*value)}});
        for (const json& item : *value) term.prefix.push_back(formulas.equals(item));
      } else if (value->is_object()) {
        object_term& term = set.objects.emplace_back(object_term{.rules = {{pool.universe(), no_value}}});
        for (const auto& [key, item] : value->get_ref<const json::object_t&>()) {
          term.named.push_back({name_of(key), formulas.equals(item), true});
        }
        sort_unique(term.named);
        term.declared = declared_in(*value);
      } else {
        set.constants |= value->is_null()     ? value_set::null_bit
                         : value->get<bool>() ? value_set::true_bit
                                              : value_set::false_bit;
      }
    }
    if (!strings.empty()) set.strings.push_back({pool.choice(strings)});
    return set;
  }

  void apply_constants(value_set& set, const schema_keywords& keywords) {
    if (const json* only = keywords["const"]) set = intersect(constants({only}), set);
    if (const json* list = keywords.array("enum")) {
      std::vector<const json*> listed;
      for (const json& value : *list) listed.push_back(&value);
      blamed = list;
      set = intersect(constants(listed), set);
    }
  }

  /// The values of a schema that lies under `keyword`, which is to blame for what is done with them.
  const value_set& part(const json& keyword, const json& schema) {
    blamed = &keyword;
    const value_set& result = values(schema_of(schema));
    blamed = &keyword;
    return result;
  }

  /// What is known of the value goes into each branch, since it often tells the branches apart.
  void apply_combinations(value_set& set, const schema_keywords& keywords) {
    if (const json* reference = keywords["$ref"]) set = intersect(set, part(*reference, document.resolve(*reference)));
    if (const json* all = keywords.array("allOf")) {
      for (const json& schema : *all) set = intersect(set, part(*all, schema));
    }
    if (const json* any = keywords.array("anyOf")) set = branches(set, *any, false);
    if (const json* one = keywords.array("oneOf")) set = branches(set, *one, true);
    if (const json* negated = keywords["not"]) set = subtract(std::move(set), part(*negated, *negated));
    const json* condition = keywords["if"];
    const json* then = keywords["then"];
    const json* otherwise = keywords["else"];
    if (condition == nullptr || (then == nullptr && otherwise == nullptr)) return;
    value_set met = intersect(set, part(*condition, *condition));
    set = subtract(std::move(set), part(*condition, *condition));
    if (otherwise != nullptr) set = intersect(set, part(*otherwise, *otherwise));
    set.add(then == nullptr ? met : intersect(met, part(*then, *then)));
  }

  value_set branches(const value_set& known, const json& list, bool are_exclusive) {
    std::vector<const value_set*> options;
    for (const json& schema : list) options.push_back(&part(list, schema));
    std::vector<value_set> fitting;
    fitting.reserve(options.size());
    for (const value_set* option : options) fitting.push_back(intersect(known, *option));
    if (are_exclusive) {
      const branch_tags tags(*this, fitting);
      for (std::size_t i = 0; i < options.size(); ++i) {
        for (const std::size_t other : tags.rivals(i)) {
          spend(1);
          if (other != i) fitting[i] = subtract(std::move(fitting[i]), *options[other]);
        }
      }
    }
    value_set result;
    for (const value_set& branch : fitting) result.add(branch);
    return result;
  }

  void apply_dependencies(value_set& set, const json& table) {
    for (const auto& [key, needed] : table.get_ref<const json::object_t&>()) {
      if (set.objects.empty()) return;
      std::vector<object_term> cases = needed.is_array() ? std::vector{requiring(needed)} : part(table, needed).objects;
      blamed = &table;
      const regex_id name = name_of(key);
      for (object_term& term : cases) term = meet(term, {.named = {{.name = name, .is_required = true}}});
      cases.push_back({.named = {{name, no_value}}});
      set.objects = intersect(set.objects, cases);
    }
  }
};

}  // namespace gradus::detail
