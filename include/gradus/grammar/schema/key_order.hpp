#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <nlohmann/json.hpp>

namespace gradus::detail {

/// Numbers the members of a parsed document in the order of its text, by reading the text again. `ordered_json` would
/// keep that order, but takes quadratic time to read a large object.
class key_order final : private nlohmann::json_sax<nlohmann::json> {
 public:
  using json = nlohmann::json;

  key_order(std::string_view text, const json& parsed) : next_(&parsed) {
    json::sax_parse(text, static_cast<json_sax*>(this));
  }

  /// `value` is that of a member.
  [[nodiscard]] std::size_t rank_of(const json& value) const { return ranks_.at(&value); }

 private:
  /// It is null within the earlier values of a repeated key, where those differ from the last, which was kept.
  struct container {
    const json* parsed;
    std::size_t items = 0;
  };

  const json* take() {
    if (open_.empty() || open_.back().parsed == nullptr || !open_.back().parsed->is_array()) return next_;
    auto& [array, items] = open_.back();
    return items < array->size() ? &(*array)[items++] : nullptr;
  }

  bool scalar() {
    take();
    return true;
  }

  bool open() {
    open_.push_back({take()});
    next_ = nullptr;
    return true;
  }

  bool close() {
    open_.pop_back();
    next_ = nullptr;
    return true;
  }

  bool key(std::string& name) override {
    const json* object = open_.back().parsed;
    next_ = object != nullptr && object->contains(name) ? &object->at(name) : nullptr;
    ranks_[next_] = count_++;
    return true;
  }

  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool null() override { return scalar(); }
  bool boolean(bool /*value*/) override { return scalar(); }
  bool number_integer(number_integer_t /*value*/) override { return scalar(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return scalar(); }
  bool number_float(number_float_t /*value*/, const std::string& /*text*/) override { return scalar(); }
  bool string(std::string& /*value*/) override { return scalar(); }
  bool binary(binary_t& /*value*/) override { return scalar(); }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const json::exception& /*error*/) override {
    return false;
  }

  const json* next_;
  std::vector<container> open_;
  std::unordered_map<const json*, std::size_t> ranks_;
  std::size_t count_ = 0;
};

}  // namespace gradus::detail
