#pragma once

// Requests to servers wrap a schema, as in `{"name": "person", "strict": true, "schema": {...}}`. Read as a schema
// itself, that would allow any value.

#include <nlohmann/json.hpp>

#include <gradus/grammar/schema/keyword_names.hpp>

namespace gradus::detail {

struct unwrapped_schema {
  const nlohmann::json* schema;
  bool is_strict = false;
};

inline unwrapped_schema unwrap_schema(const nlohmann::json& outer) {
  if (!outer.is_object()) return {&outer};
  for (const auto& [key, value] : outer.get_ref<const nlohmann::json::object_t&>()) {
    const bool names_wrapper = key == "type" && (value == "json_schema" || value == "json_object");
    if (is_schema_keyword(key) && !names_wrapper) return {&outer};
  }
  for (const char* key : {"response_format", "json_schema", "schema"}) {
    const auto inner = outer.find(key);
    if (inner == outer.end() || !(inner->is_object() || inner->is_boolean())) continue;
    unwrapped_schema result = unwrap_schema(*inner);
    result.is_strict |= outer.contains("strict") && outer.at("strict") == true;
    return result;
  }
  return {&outer};
}

}  // namespace gradus::detail
