#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

/// A value in a tokenizer's file, or its absence, with the path by which errors name it. Null counts as absent.
class json_field {
 public:
  /// `root` must outlive the field and all that is reached from it.
  explicit json_field(const nlohmann::json& root) : json_field(&root, "") {}

  [[nodiscard]] bool exists() const { return value_ != nullptr; }
  [[nodiscard]] bool is_text() const { return exists() && value_->is_string(); }
  [[nodiscard]] bool is_list() const { return exists() && value_->is_array(); }
  [[nodiscard]] bool is_object() const { return exists() && value_->is_object(); }

  [[nodiscard]] json_field operator[](std::string_view name) const {
    std::string path = path_.empty() ? std::string(name) : concat(path_, '.', name);
    if (!exists()) return {nullptr, std::move(path)};
    if (!is_object()) reject("an object");
    const auto found = value_->find(std::string(name));
    return {found == value_->end() ? nullptr : &*found, std::move(path)};
  }

  [[nodiscard]] json_field element(std::size_t index) const {
    if (!is_list()) reject("a list");
    return {index < value_->size() ? &(*value_)[index] : nullptr, concat(path_, '[', index, ']')};
  }

  [[nodiscard]] std::vector<json_field> elements() const {
    if (!is_list()) reject("a list");
    check_entry_count();
    std::vector<json_field> fields;
    fields.reserve(value_->size());
    for (std::size_t index = 0; index < value_->size(); ++index) fields.push_back(element(index));
    return fields;
  }

  /// Of an object, with their names. An absent one has none.
  [[nodiscard]] std::vector<std::pair<std::string_view, json_field>> members() const {
    if (!exists()) return {};
    if (!is_object()) reject("an object");
    check_entry_count();
    std::vector<std::pair<std::string_view, json_field>> fields;
    for (auto member = value_->begin(); member != value_->end(); ++member) {
      fields.emplace_back(member.key(), (*this)[member.key()]);
    }
    return fields;
  }

  /// The steps of a stage. A Sequence, which keeps its own under `list_name`, is opened up.
  [[nodiscard]] std::vector<json_field> steps(std::string_view list_name) const {
    if (!exists()) return {};
    if ((*this)["type"].text() != "Sequence") return {*this};
    std::vector<json_field> found;
    for (const json_field& inner : (*this)[list_name].elements()) {
      for (json_field& step : inner.steps(list_name)) found.push_back(std::move(step));
      if (found.size() > max_steps_in_stage) {
        fail(failure_code::limit_exceeded, path_, " has more than ", max_steps_in_stage, " steps");
      }
    }
    return found;
  }

  [[nodiscard]] bool flag(bool otherwise = false) const {
    if (!exists()) return otherwise;
    if (!value_->is_boolean()) reject("true or false");
    return value_->get<bool>();
  }

  [[nodiscard]] double number() const {
    if (!exists() || !value_->is_number()) reject("a number");
    return value_->get<double>();
  }

  /// An id, or a number of tokens.
  [[nodiscard]] token_id count() const {
    if (!exists() || !value_->is_number_unsigned() || number() >= max_token_count) {
      reject(concat("a whole number from 0 to ", max_token_count - 1));
    }
    return static_cast<token_id>(number());
  }

  [[nodiscard]] std::string_view text() const {
    if (!is_text()) reject("a string");
    return value_->get_ref<const std::string&>();
  }

  /// A string no longer than a token may be.
  [[nodiscard]] std::string short_text() const {
    check_token_size(text());
    return std::string(text());
  }

  [[nodiscard]] std::string character() const {
    if (text().empty() || character_at(text(), 0) != text()) reject("one character");
    return std::string(text());
  }

  [[noreturn]] void reject(std::string_view expected) const {
    fail(failure_code::bad_format, path_.empty() ? "the file" : path_,
         exists() ? " must be " : " is missing: it must be ", expected);
  }

  /// Refuses a string or a number that is valid, but asks for what gradus does not have.
  [[noreturn]] void lack(std::string_view circumstance = "") const {
    const std::string shown = value_->is_string() ? concat('"', text(), '"') : concat(number());
    fail(failure_code::unsupported, path_, " is ", shown, ", which gradus does not support", circumstance);
  }

 private:
  json_field(const nlohmann::json* value, std::string path)
      : value_(value != nullptr && !value->is_null() ? value : nullptr), path_(std::move(path)) {}

  void check_entry_count() const {
    if (value_->size() > max_list_entries) {
      fail(failure_code::limit_exceeded, path_.empty() ? "the file" : path_, " has more than ", max_list_entries,
           " entries");
    }
  }

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace gradus::detail::tokenizing
