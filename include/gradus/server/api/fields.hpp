#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/server/api/errors.hpp>
#include <gradus/text/reply/messages.hpp>

namespace gradus::detail::api {

/// The members of a request's object. Each is taken out once, so that what is left at the end was not understood. Null
/// counts as absent.
class fields {
 public:
  /// `prefix` goes before a member's name in messages.
  fields(json object, const std::string& name, std::string prefix)
      : object_(std::move(object)), prefix_(std::move(prefix)) {
    if (!object_.is_object()) reject(name, "must be a JSON object");
  }

  static fields of_body(std::string_view body) { return {parse_foreign_json(body, "body"), "body", ""}; }

  json take(const std::string& name) { return object_.contains(name) ? std::exchange(object_[name], {}) : json(); }

  std::optional<bool> flag(const std::string& name) { return typed<bool>(name, &json::is_boolean, "true or false"); }

  std::optional<std::string> text(const std::string& name) {
    return typed<std::string>(name, &json::is_string, "a string");
  }

  std::optional<std::int64_t> integer(const std::string& name, std::int64_t low,
                                      std::int64_t high = std::numeric_limits<std::int32_t>::max()) {
    const json value = take(name);
    if (value.is_null()) return std::nullopt;
    if (!is_integer_within(value, low, high)) reject(prefix_ + name, "must be an integer from ", low, " to ", high);
    return value.get<std::int64_t>();
  }

  /// An object that is absent has no members.
  fields object(const std::string& name) {
    json value = take(name);
    return {value.is_null() ? json::object() : std::move(value), prefix_ + name, prefix_ + name + '.'};
  }

  template <class Value>
  Value required(const std::string& name, std::optional<Value> (fields::*reader)(const std::string&)) {
    std::optional<Value> value = (this->*reader)(name);
    if (!value) reject(prefix_ + name, "is missing");
    return *std::move(value);
  }

  /// The members that were not taken, and are not null.
  [[nodiscard]] json rest() && {
    json left = json::object();
    for (auto member = object_.begin(); member != object_.end(); ++member) {
      if (!member->is_null()) left[member.key()] = std::move(*member);
    }
    return left;
  }

  static bool is_integer_within(const json& value, std::int64_t low, std::int64_t high) {
    return value.is_number_integer() && value.get<double>() >= static_cast<double>(low) &&
           value.get<double>() <= static_cast<double>(high);
  }

 private:
  template <class Value>
  std::optional<Value> typed(const std::string& name, bool (json::*has_type)() const noexcept, const char* type) {
    const json value = take(name);
    if (value.is_null()) return std::nullopt;
    if (!(value.*has_type)()) reject(prefix_ + name, "must be ", type);
    return value.get<Value>();
  }

  json object_;
  std::string prefix_;
};

inline std::vector<token_id> token_ids_in(const json& list, const std::string& name, const vocabulary& known) {
  if (!list.is_array()) reject(name, "must be a list of token ids");
  std::vector<token_id> ids;
  for (const json& id : list) {
    if (!fields::is_integer_within(id, 0, std::ssize(known) - 1))
      reject(name, "a token id is an integer from 0 to ", std::ssize(known) - 1);
    ids.push_back(id.get<token_id>());
  }
  return ids;
}

}  // namespace gradus::detail::api
