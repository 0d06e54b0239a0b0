#include "json_parts.hpp"

#include <cstddef>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

namespace cli {
namespace {

/// Writes what the parser reads, and begins a part at each value of the outermost container.
class part_writer final : public nlohmann::json_sax<nlohmann::ordered_json> {
 public:
  std::vector<json_part> parts;

  bool null() override { return add("null"); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t /*rounded*/, const string_t& digits) override { return add(digits); }
  bool string(string_t& value) override { return add(nlohmann::ordered_json(value).dump()); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(std::size_t /*size*/) override { return open("{"); }
  bool end_object() override { return close('}'); }
  bool start_array(std::size_t /*size*/) override { return open("["); }
  bool end_array() override { return close(']'); }

  bool key(string_t& name) override {
    if (depth_ > 1) return add(nlohmann::ordered_json(name).dump() + ':');
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::ordered_json::exception& error) override {
    throw std::runtime_error(error.what());
  }

 private:
  bool add(std::string_view token) {
    if (depth_ == 0) return true;
    if (depth_ == 1) parts.push_back({.key = std::exchange(key_, {})});
    std::string& text = parts.back().text;
    if (!text.empty() && !text.ends_with('{') && !text.ends_with('[') && !text.ends_with(':')) text += ',';
    text += token;
    return true;
  }

  bool open(std::string_view bracket) {
    add(bracket);
    ++depth_;
    return true;
  }

  bool close(char bracket) {
    if (--depth_ > 0) parts.back().text += bracket;
    return true;
  }

  std::size_t depth_ = 0;
  std::string key_;
};

}  // namespace

std::vector<json_part> parts_of(std::string_view document) {
  part_writer writer;
  nlohmann::ordered_json::sax_parse(document, &writer);
  return std::move(writer.parts);
}

}  // namespace cli
