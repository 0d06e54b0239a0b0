#pragma once

#include <cmath>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/config_file.hpp>
#include <gradus/io/json.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

namespace detail {

/// `dump` would write null for a number that is not finite.
inline std::string python_text(const nlohmann::json& value) {
  if (value.is_array()) {
    std::string items;
    for (const nlohmann::json& item : value) items += concat(items.empty() ? "" : ",", python_text(item));
    return concat('[', items, ']');
  }
  const double number = value.is_number_float() ? value.get<double>() : 0;
  return std::isfinite(number) ? value.dump() : std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
}

}  // namespace detail

struct config_file::document {
  std::filesystem::path path;
  nlohmann::json values;

  /// Null if the key is left out.
  [[nodiscard]] const nlohmann::json* find(std::string_view key) const {
    const auto found = values.find(std::string(key));
    return found == values.end() ? nullptr : &*found;
  }

  [[nodiscard]] const nlohmann::json& at(const config_file& owner, std::string_view key) const {
    if (!owner.has(key)) owner.refuse(key, owner.is_null(key) ? "needs a value" : "is missing");
    return *find(key);
  }
};

GRADUS_DEFINITION config_file::config_file(const std::filesystem::path& path)
    : config_file(std::make_shared<const document>(document{path, detail::read_json_file(path)})) {}

GRADUS_DEFINITION config_file::config_file(std::shared_ptr<const document> contents) : document_(std::move(contents)) {
  if (!document_->values.is_object()) detail::fail(failure_code::bad_format, path(), ": this is not a JSON object");
}

GRADUS_DEFINITION const std::filesystem::path& config_file::path() const noexcept { return document_->path; }

GRADUS_DEFINITION std::vector<config_file::entry> config_file::entries() const {
  std::vector<entry> present;
  for (auto each = document_->values.begin(); each != document_->values.end(); ++each) {
    if (!each->is_null()) present.push_back({each.key(), detail::python_text(*each)});
  }
  return present;
}

GRADUS_DEFINITION bool config_file::has(std::string_view key) const {
  return document_->find(key) != nullptr && !is_null(key);
}

GRADUS_DEFINITION bool config_file::is_null(std::string_view key) const {
  const nlohmann::json* value = document_->find(key);
  return value != nullptr && value->is_null();
}

GRADUS_DEFINITION bool config_file::has_items(std::string_view key) const {
  return has(key) && !document_->find(key)->empty();
}

GRADUS_DEFINITION index_t config_file::size(std::string_view key, std::optional<index_t> fallback) const {
  const auto value = fallback ? get<index_t>(key, *fallback) : get<index_t>(key);
  if (value <= 0) refuse(key, "must be positive");
  return value;
}

GRADUS_DEFINITION std::vector<std::string> config_file::strings(std::string_view key) const {
  const nlohmann::json& list = document_->at(*this, key);
  std::vector<std::string> items;
  for (std::size_t i = 0; list.is_array() && i < list.size(); ++i) {
    items.push_back(list[i].is_string() ? list[i].get<std::string>() : list[i].dump());
  }
  return items;
}

GRADUS_DEFINITION std::vector<double> config_file::numbers(std::string_view key) const {
  std::vector<double> items;
  if (!has(key)) return items;
  const nlohmann::json& list = *document_->find(key);
  if (!list.is_array()) refuse(key, "must be a list of numbers");
  for (const nlohmann::json& item : list) {
    if (!item.is_number() || !std::isfinite(item.get<double>())) refuse(key, "must be a list of numbers");
    items.push_back(item.get<double>());
  }
  return items;
}

GRADUS_DEFINITION config_file config_file::section(std::string_view key) const {
  return config_file(std::make_shared<const document>(
      document{detail::concat(path(), ": ", key), has(key) ? *document_->find(key) : nlohmann::json::object()}));
}

GRADUS_DEFINITION void config_file::refuse(std::string_view key, std::string_view problem, failure_code code) const {
  const nlohmann::json* value = document_->find(key);
  detail::fail(code, path(), ": ", key,
               value != nullptr ? detail::concat(" is ", detail::python_text(*value), ", but ") : " ", problem);
}

GRADUS_DEFINITION void config_file::unsupported(std::string_view key) const {
  refuse(key, "gradus does not support that", failure_code::unsupported);
}

GRADUS_DEFINITION bool config_file::boolean(std::string_view key) const {
  const nlohmann::json& value = document_->at(*this, key);
  if (!value.is_boolean()) refuse(key, "must be true or false");
  return value.get<bool>();
}

GRADUS_DEFINITION index_t config_file::integer(std::string_view key) const {
  constexpr double largest = (index_t{1} << 31) - 1;
  const nlohmann::json& value = document_->at(*this, key);
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number != std::trunc(number) || std::fabs(number) > largest) refuse(key, "must be an integer");
  return static_cast<index_t>(number);
}

GRADUS_DEFINITION double config_file::number(std::string_view key) const {
  const nlohmann::json& value = document_->at(*this, key);
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (std::isnan(number) || std::fabs(number) > 1e30) refuse(key, "must be a number");
  return number;
}

GRADUS_DEFINITION std::string config_file::text(std::string_view key) const {
  const nlohmann::json& value = document_->at(*this, key);
  if (!value.is_string()) refuse(key, "must be a string");
  return value.get<std::string>();
}

}  // namespace gradus
