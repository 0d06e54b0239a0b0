#pragma once

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include <gradus/io/json.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// A JSON object of settings, whose errors name the file and the key. A null value counts as absent.
class config_file {
 public:
  explicit config_file(const std::filesystem::path& path) : config_file(path, read_json_file(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] const nlohmann::json& values() const noexcept { return values_; }
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key) && !values_[key].is_null(); }

  template <class T>
  [[nodiscard]] T get(const std::string& key) const {
    if (!has(key)) refuse(key, "is missing");
    const nlohmann::json& value = values_[key];
    if constexpr (std::same_as<T, bool>) {
      if (!value.is_boolean()) refuse(key, "must be true or false");
    } else if constexpr (std::integral<T>) {
      if (!value.is_number_integer() || value < -largest || value > largest) refuse(key, "must be an integer");
    } else if constexpr (std::floating_point<T>) {
      if (!value.is_number() || value < -1e30 || value > 1e30) refuse(key, "must be a number");
    } else if (!value.is_string()) {
      refuse(key, "must be a string");
    }
    return value.get<T>();
  }

  template <class T>
  [[nodiscard]] T get(const std::string& key, T fallback) const {
    return has(key) ? get<T>(key) : std::move(fallback);
  }

  /// A positive integer.
  [[nodiscard]] index_t size(const std::string& key, std::optional<index_t> fallback = {}) const {
    const auto value = fallback ? get<index_t>(key, *fallback) : get<index_t>(key);
    if (value <= 0) refuse(key, "must be positive");
    return value;
  }

  /// An object within this one, which is empty if the key is absent.
  [[nodiscard]] config_file section(const std::string& key) const {
    return {concat(path_, ": ", key), has(key) ? values_[key] : nlohmann::json::object()};
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view problem,
                           failure_code code = failure_code::bad_format) const {
    fail(code, path_, ": ", key, has(key) ? concat(" is ", values_[key].dump(), ", but ") : " ", problem);
  }

  [[noreturn]] void unsupported(const std::string& key) const {
    refuse(key, "gradus does not support that", failure_code::unsupported);
  }

 private:
  static constexpr index_t largest = (index_t{1} << 31) - 1;

  config_file(std::filesystem::path path, nlohmann::json values) : path_(std::move(path)), values_(std::move(values)) {
    if (!values_.is_object()) fail(failure_code::bad_format, path_, ": this is not a JSON object");
  }

  std::filesystem::path path_;
  nlohmann::json values_;
};

}  // namespace gradus::detail
