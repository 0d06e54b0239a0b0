#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/grammar/schema/document.hpp>
#include <gradus/grammar/schema/keyword_names.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// A keyword's place in that list. A misspelt one does not compile.
struct schema_keyword {
  std::size_t index = 0;

  consteval schema_keyword(const char* name) {
    while (schema_keyword_names.at(index) != name) ++index;
  }
};

/// The keywords of one schema object, with checks of their values.
class schema_keywords {
 public:
  using json = nlohmann::json;

  schema_keywords(const schema_document& document, const json& schema) : document_(document) {
    if (!schema.is_object())
      document.refuse(schema, failure_code::bad_format, "a schema must be an object or a boolean");
    for (const auto& [key, value] : schema.get_ref<const json::object_t&>()) {
      const auto* found = std::lower_bound(schema_keyword_names.begin(), schema_keyword_names.end(), key);
      if (found == schema_keyword_names.end() || *found != key) continue;
      values_.at(static_cast<std::size_t>(found - schema_keyword_names.begin())) = &value;
      ++size_;
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  // Each of these gives null for a keyword that is absent.

  const json* operator[](schema_keyword keyword) const { return values_.at(keyword.index); }
  const json* array(schema_keyword keyword) const { return checked(keyword, &json::is_array, "an array"); }
  const json* object(schema_keyword keyword) const { return checked(keyword, &json::is_object, "an object"); }
  const json* string(schema_keyword keyword) const { return checked(keyword, &json::is_string, "a string"); }
  const json* number(schema_keyword keyword) const { return checked(keyword, &json::is_number, "a number"); }

  [[nodiscard]] bool flag(schema_keyword keyword) const {
    const json* value = checked(keyword, &json::is_boolean, "true or false");
    return value != nullptr && value->get<bool>();
  }

  /// A count past 32 bits is taken as the largest: no text is that long.
  [[nodiscard]] std::uint32_t count(schema_keyword keyword, std::uint32_t if_absent) const {
    const json* value = number(keyword);
    if (value == nullptr) return if_absent;
    const auto count = value->get<double>();
    if (count < 0 || count != std::floor(count)) wrong(keyword, "a whole number that is not negative");
    return static_cast<std::uint32_t>(std::min<double>(count, unbounded));
  }

  [[noreturn]] void wrong(schema_keyword keyword, std::string_view expected) const {
    document_.refuse(*(*this)[keyword], failure_code::bad_format, '`', name(keyword), "` must be ", expected);
  }

  void refuse_if_present(schema_keyword keyword, std::string_view circumstance = "") const {
    if (const json* value = (*this)[keyword]) {
      document_.refuse(*value, failure_code::unsupported, '`', name(keyword), "` is not supported", circumstance);
    }
  }

 private:
  static std::string_view name(schema_keyword keyword) { return schema_keyword_names.at(keyword.index); }

  const json* checked(schema_keyword keyword, bool (json::*is_right)() const, std::string_view expected) const {
    const json* value = (*this)[keyword];
    if (value != nullptr && !(value->*is_right)()) wrong(keyword, expected);
    return value;
  }

  const schema_document& document_;
  std::array<const json*, schema_keyword_names.size()> values_{};
  std::size_t size_ = 0;
};

}  // namespace gradus::detail
