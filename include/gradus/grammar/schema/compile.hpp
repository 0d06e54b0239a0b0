#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/schema/document.hpp>
#include <gradus/grammar/schema/json_network.hpp>
#include <gradus/grammar/schema/planner.hpp>
#include <gradus/grammar/schema/reader.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Plans a schema. The layers below know no places, so their failures get one here.
inline schema_plan plan_schema(regex_pool& pool, schema_document& document) {
  schema_reader reader(pool, document);
  try {
    return schema_planner(reader).run();
  } catch (const schema_algebra::unfinished& cause) {
    if (cause.is_circular) {
      document.refuse(*reader.blamed, failure_code::bad_format, "`$ref` leads in a circle without entering a value");
    }
    document.refuse(*reader.blamed, failure_code::limit_exceeded, "more than ", schema_algebra::max_nesting,
                    " schemas are applied within one another");
  } catch (const failure& cause) {
    constexpr std::string_view placeless = "grammar: ";
    const std::string_view message = cause.what();
    if (!message.starts_with(placeless)) throw;
    document.refuse(*reader.blamed, cause.code(), message.substr(placeless.size()));
  }
}

/// An example of a value, or a table of fields, is a schema too, and one that allows everything.
inline std::vector<std::string> schema_warnings(const schema_document& document) {
  const nlohmann::json& root = document.root();
  if (!root.is_object() || root.empty() || schema_keywords(document, root).size() > 0) return {};
  const std::string first_key = nlohmann::json(root.begin().key()).dump(-1, ' ', true);
  return {concat("json_schema: any JSON is valid, because the root has keys such as ", first_key,
                 " but no keyword such as `type` or `properties`")};
}

inline std::unique_ptr<network> compile_json_schema(schema_document& document, std::size_t max_whitespace) {
  if (document.declares("json-schema.org/draft-03/")) {
    document.refuse(document.root().at("$schema"), failure_code::unsupported, "drafts before 4 are not supported");
  }
  regex_pool pool;
  schema_plan plan = plan_schema(pool, document);
  if (plan.values[plan.root].scalars.empty() && plan.values[plan.root].containers.empty()) {
    document.refuse(document.root(), failure_code::invalid_argument, "no value is valid against this schema",
                    document.is_strict() ? " in strict mode" : "");
  }
  return std::make_unique<json_network>(std::move(pool), std::move(plan), max_whitespace);
}

}  // namespace gradus::detail
