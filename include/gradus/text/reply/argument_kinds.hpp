#pragma once

// A value between tags has no quotes, so only its schema tells the number 7 from the string "7". The reader and the
// grammar both ask here, and so agree.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include <nlohmann/json.hpp>

namespace gradus::detail {

/// The types other than string that a value may have. It errs towards more.
class argument_kinds {
 public:
  enum : unsigned { null = 1, boolean = 2, number = 4, array = 8, object = 16, all = 31 };

  static unsigned of_member(const nlohmann::ordered_json& parameters, const std::string& name) {
    return argument_kinds(parameters).of(parameters, &name);
  }

  static unsigned of_value(const nlohmann::ordered_json& value) {
    return value.is_number() ? number : named(value.type_name());
  }

 private:
  using json = nlohmann::ordered_json;

  explicit argument_kinds(const json& root) : root_(root) {}

  static unsigned named(std::string_view type) {
    constexpr std::array<std::pair<std::string_view, unsigned>, 6> types{{{"null", null},
                                                                          {"boolean", boolean},
                                                                          {"number", number},
                                                                          {"integer", number},
                                                                          {"array", array},
                                                                          {"object", object}}};
    const auto* found = std::ranges::find(types, type, &std::pair<std::string_view, unsigned>::first);
    return found == types.end() ? 0 : found->second;
  }

  /// Of the values of `schema`, or of their `member`.
  unsigned of(const json& schema, const std::string* member) {
    if (!schema.is_object() || steps_left_-- <= 0) return all;
    unsigned kinds = all;
    const auto one_of = [&](const char* keyword, const auto& kinds_of) {
      if (!schema.contains(keyword)) return;
      unsigned any = 0;
      for (const json& each : schema[keyword]) any |= kinds_of(each);
      kinds &= any;
    };
    if (member == nullptr) {
      one_of("type", [](const json& type) { return type.is_string() ? named(type.get<std::string>()) : all; });
      one_of("enum", of_value);
      if (schema.contains("const")) kinds &= of_value(schema["const"]);
    } else if (schema.contains("properties") && schema["properties"].contains(*member)) {
      kinds &= of(schema["properties"][*member], nullptr);
    }
    for (const char* keyword : {"anyOf", "oneOf"}) one_of(keyword, [&](const json& each) { return of(each, member); });
    if (schema.contains("allOf")) {
      for (const json& each : schema["allOf"]) kinds &= of(each, member);
    }
    if (const json* target = referred_to(schema)) kinds &= of(*target, member);
    return kinds;
  }

  [[nodiscard]] const json* referred_to(const json& schema) const try {
    const std::string reference = schema.value("$ref", "");
    return reference.starts_with('#') ? &root_.at(json::json_pointer(reference.substr(1))) : nullptr;
  } catch (const json::exception&) {
    return nullptr;
  }

  const json& root_;
  int steps_left_ = 256;
};

}  // namespace gradus::detail
