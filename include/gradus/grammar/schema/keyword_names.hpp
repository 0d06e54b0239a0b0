#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gradus::detail {

/// Every keyword that constrains a value, in any draft from 4 on. The standard has readers ignore all others.
inline constexpr auto schema_keyword_names = std::to_array<std::string_view>({"$dynamicRef",
                                                                              "$recursiveRef",
                                                                              "$ref",
                                                                              "additionalItems",
                                                                              "additionalProperties",
                                                                              "allOf",
                                                                              "anyOf",
                                                                              "const",
                                                                              "contains",
                                                                              "dependencies",
                                                                              "dependentRequired",
                                                                              "dependentSchemas",
                                                                              "else",
                                                                              "enum",
                                                                              "exclusiveMaximum",
                                                                              "exclusiveMinimum",
                                                                              "format",
                                                                              "if",
                                                                              "items",
                                                                              "maxContains",
                                                                              "maxItems",
                                                                              "maxLength",
                                                                              "maxProperties",
                                                                              "maximum",
                                                                              "minContains",
                                                                              "minItems",
                                                                              "minLength",
                                                                              "minProperties",
                                                                              "minimum",
                                                                              "multipleOf",
                                                                              "not",
                                                                              "oneOf",
                                                                              "pattern",
                                                                              "patternProperties",
                                                                              "prefixItems",
                                                                              "properties",
                                                                              "propertyNames",
                                                                              "required",
                                                                              "then",
                                                                              "type",
                                                                              "unevaluatedItems",
                                                                              "unevaluatedProperties",
                                                                              "uniqueItems"});
static_assert(std::is_sorted(schema_keyword_names.begin(), schema_keyword_names.end()));

inline bool is_schema_keyword(std::string_view name) {
  return std::binary_search(schema_keyword_names.begin(), schema_keyword_names.end(), name);
}

/// Whether a keyword's value is a schema or a list of schemas.
inline bool holds_schemas(std::string_view keyword) {
  constexpr auto names = std::to_array<std::string_view>(
      {"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "contentSchema", "else", "if", "items",
       "not", "oneOf", "prefixItems", "propertyNames", "then", "unevaluatedItems", "unevaluatedProperties"});
  return std::count(names.begin(), names.end(), keyword) > 0;
}

/// Whether a keyword's value is an object with a schema under each name.
inline bool holds_named_schemas(std::string_view keyword) {
  constexpr auto names = std::to_array<std::string_view>(
      {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"});
  return std::count(names.begin(), names.end(), keyword) > 0;
}

}  // namespace gradus::detail
