#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/grammar/schema/algebra.hpp>
#include <gradus/grammar/schema/document.hpp>
#include <gradus/grammar/schema/formats.hpp>
#include <gradus/grammar/schema/keywords.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Reads the keywords that each speak of one type of value.
class type_reader : public schema_algebra {
 public:
  using json = nlohmann::json;

  type_reader(regex_pool& pool, schema_document& source) : schema_algebra(pool), document(source) {}

  schema_document& document;

  /// The place that is being worked on, to name if a limit is hit.
  const json* blamed = &document.root();

  /// A bare `$ref` gets the id of its target, so that all uses of a definition share its states.
  schema_id schema_of(const json& written) {
    const json* schema = &written;
    for (int hops = 0; !schema->is_boolean(); ++hops) {
      const schema_keywords keywords(document, *schema);
      if (keywords.size() == 0) return any_value;
      if (keywords.size() > 1 || keywords["$ref"] == nullptr || hops == max_nesting) return formulas.keywords(*schema);
      if (hops > 0) spend(10);  // A chain is followed again for each use.
      schema = &document.resolve(*keywords["$ref"]);
    }
    return schema->get<bool>() ? any_value : no_value;
  }

 protected:
  static long double number_of(const json& value) {
    if (value.is_number_unsigned()) return static_cast<long double>(value.get<std::uint64_t>());
    return value.is_number_integer() ? static_cast<long double>(value.get<std::int64_t>()) : value.get<double>();
  }

  number_term read_number(const schema_keywords& keywords) {
    number_term term;
    if (const json* low = keywords.number("minimum")) term.low.value = number_of(*low);
    if (const json* high = keywords.number("maximum")) term.high.value = number_of(*high);
    // In draft 4 these two are flags on the others.
    if (const json* low = keywords["exclusiveMinimum"]; low != nullptr && low->is_number()) {
      term = meet(term, {.low = {number_of(*low), true}});
    } else {
      term.low.is_open = keywords.flag("exclusiveMinimum") && keywords["minimum"] != nullptr;
    }
    if (const json* high = keywords["exclusiveMaximum"]; high != nullptr && high->is_number()) {
      term = meet(term, {.high = {number_of(*high), true}});
    } else {
      term.high.is_open = keywords.flag("exclusiveMaximum") && keywords["maximum"] != nullptr;
    }
    if (const json* step = keywords.number("multipleOf")) {
      if (number_of(*step) <= 0) keywords.wrong("multipleOf", "above zero");
      term.steps.push_back({number_of(*step)});
    }
    return term;
  }

  string_term read_string(const schema_keywords& keywords) {
    string_term term{pool.universe(), {keywords.count("minLength", 0), keywords.count("maxLength", unbounded)}};
    if (const json* written = keywords.string("pattern")) term.pattern = pattern(*written, text_in(*written));
    if (const json* written = keywords.string("format")) term = meet(term, format(*written));
    return term;
  }

  array_term read_array(const schema_keywords& keywords) {
    array_term term{.size = {keywords.count("minItems", 0), keywords.count("maxItems", unbounded)},
                    .is_unique = keywords.flag("uniqueItems")};
    const json* prefix = keywords.array("prefixItems");
    const json* rest = keywords["items"];
    if (rest != nullptr && rest->is_array() && prefix == nullptr)
      prefix = std::exchange(rest, keywords["additionalItems"]);
    if (rest == nullptr) rest = unevaluated(keywords, "unevaluatedItems");
    if (rest != nullptr) term.rest = schema_of(*rest);
    if (prefix != nullptr) {
      for (const json& item : *prefix) term.prefix.push_back(schema_of(item));
    }
    if (const json* contained = keywords["contains"]) {
      keywords.refuse_if_present("maxContains");
      const std::uint32_t least = keywords.count("minContains", 1);
      if (least > 1) keywords.refuse_if_present("minContains", " above 1");
      if (least == 1) term.witnesses.push_back({0, schema_of(*contained)});
    }
    return term;
  }

  object_term read_object(const schema_keywords& keywords) {
    object_term term{.size = {keywords.count("minProperties", 0), keywords.count("maxProperties", unbounded)}};
    std::vector<regex_id> matched;
    if (const json* patterns = keywords.object("patternProperties")) {
      for (const auto& [text, schema] : patterns->get_ref<const json::object_t&>()) {
        term.rules.push_back({pattern(schema, text), schema_of(schema)});
        matched.push_back(term.rules.back().keys);
      }
    }
    if (const json* names = keywords["propertyNames"]) term.rules.push_back({forbidden_keys(*names), no_value});
    if (const json* properties = keywords.object("properties")) {
      std::vector<property> named;
      for (const auto& [key, schema] : properties->get_ref<const json::object_t&>()) {
        const regex_id name = name_of(key);
        named.push_back(meet(member(term, name), {name, schema_of(schema)}));
      }
      sort_unique(named);
      term.named = std::move(named);
      term.declared = declared_in(*properties);
    }
    const json* others = keywords["additionalProperties"];
    if (others == nullptr) others = unevaluated(keywords, "unevaluatedProperties");
    if (others != nullptr) {
      term.rules.push_back({pool.without(pool.universe(), pool.choice(matched)), schema_of(*others)});
    }
    if (document.is_strict()) {
      const bool speaks_of_all = keywords["additionalProperties"] != nullptr ||
                                 keywords["unevaluatedProperties"] != nullptr || keywords["propertyNames"] != nullptr;
      term.other_keys = speaks_of_all ? pool.universe() : pool.choice(matched);
    }
    std::erase_if(term.rules, [](const key_rule& rule) { return rule.schema == any_value || rule.keys == no_text; });
    const json* required = keywords.array("required");
    return required == nullptr ? term : meet(term, requiring(*required));
  }

  std::vector<regex_id> declared_in(const json& object) {
    std::vector<regex_id> names;
    for (const std::string_view key : document.declared_keys(object)) names.push_back(name_of(key));
    return names;
  }

  object_term requiring(const json& names) {
    object_term term;
    for (const json& name : names) {
      if (!name.is_string()) document.refuse(name, failure_code::bad_format, "a required name must be a string");
      term.named.push_back({.name = name_of(text_in(name)), .is_required = true});
    }
    sort_unique(term.named);
    return term;
  }

  static const std::string& text_in(const json& value) { return value.get_ref<const std::string&>(); }

 private:
  regex_id pattern(const json& place, const std::string& text) {
    if (const auto known = patterns_.find(text); known != patterns_.end()) return known->second;
    try {
      return patterns_[text] = spelling.parser(text).anywhere();
    } catch (const failure& cause) {
      document.refuse(place, cause.code(), "in this pattern, ", cause.what());
    }
  }

  string_term format(const json& place) {
    const std::string& name = text_in(place);
    if (is_unenforceable_format(name)) {
      document.refuse(place, failure_code::unsupported, "the `format` ", name, " is not supported");
    }
    if (!formats_.contains(name)) {
      const std::optional<std::string> text = format_pattern(name);
      formats_[name] = text ? spelling.parser(*text).whole() : pool.universe();
    }
    return {formats_[name], {.max = name == "hostname" ? 253 : unbounded}};
  }

  regex_id forbidden_keys(const json& names) {
    std::vector<regex_id> allowed;
    for (const string_term& term : values(schema_of(names)).strings) {
      allowed.push_back(spelling.with_length(term.pattern, term.length.min, term.length.max));
    }
    return pool.without(pool.universe(), pool.choice(allowed));
  }

  /// Where no other schema is applied to the same value, what is unevaluated is simply what is additional.
  const json* unevaluated(const schema_keywords& keywords, schema_keyword keyword) {
    if (keywords[keyword] == nullptr || schema_of(*keywords[keyword]) == any_value) return nullptr;
    for (const schema_keyword other : {schema_keyword("$ref"),
                                       {"allOf"},
                                       {"anyOf"},
                                       {"oneOf"},
                                       {"if"},
                                       {"contains"},
                                       {"dependentSchemas"},
                                       {"dependencies"}}) {
      if (keywords[other] != nullptr) keywords.refuse_if_present(keyword, " beside keywords that apply other schemas");
    }
    return keywords[keyword];
  }

  std::map<std::string_view, regex_id> patterns_;
  std::map<std::string_view, regex_id> formats_;
};

}  // namespace gradus::detail
