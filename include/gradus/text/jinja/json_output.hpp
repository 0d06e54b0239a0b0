#pragma once

// Python's `json.dumps`, which transformers puts in place of Jinja's own `tojson`.

#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/text/jinja/characters.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/value.hpp>

namespace gradus::detail::jinja {

struct json_style {
  bool is_ascii = false;
  bool sorts_keys = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ";
  std::string key_separator = ": ";

  void write(std::string& out, const value& subject, int level = 0) const {
    spend_steps(1);
    if (const auto* string = subject.as<text>()) return write_string(out, string->bytes);
    if (const auto* map = subject.as<mapping>()) {
      return write_object(out, sorts_keys ? sorted(map->entries) : map->entries, level);
    }
    if (subject.is(flavor::list) || subject.is(flavor::tuple)) {
      return write_array(out, subject.as<sequence>()->items, level);
    }
    append(out, scalar_text(subject));
  }

 private:
  static std::string scalar_text(const value& subject) {
    if (subject.is<none>()) return "null";
    if (const auto* flag = subject.as<bool>()) return *flag ? "true" : "false";
    if (!subject.is_number()) fail_on_type("a value that JSON can hold", subject);
    const double number = number_in(subject);
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
    return printed(subject);
  }

  void write_string(std::string& out, std::string_view string) const {
    constexpr std::string_view named = "\"\\\b\f\n\r\t";
    constexpr std::string_view names = "\"\\bfnrt";
    append(out, "\"");
    while (!string.empty()) {
      const auto [bytes, code] = take_character(string);
      if (const std::size_t index = named.find(bytes.front()); index != std::string_view::npos) {
        append(out, std::string{'\\', names[index]});
      } else if (code < 0 || (code >= ' ' && (code <= '~' || !is_ascii))) {
        append(out, bytes);
      } else if (code <= 0xFFFF) {
        append(out, hex_escape('u', code, 4));
      } else {
        append(out, hex_escape('u', 0xD800 + ((code - 0x10000) >> 10), 4));
        append(out, hex_escape('u', 0xDC00 + (code & 0x3FF), 4));
      }
    }
    append(out, "\"");
  }

  void start_line(std::string& out, int level) const {
    if (!indent) return;
    append(out, "\n");
    for (int i = 0; i < level; ++i) append(out, *indent);
  }

  void write_array(std::string& out, const values& items, int level) const {
    append(out, "[");
    for (const value& item : items) {
      if (&item != items.data()) append(out, item_separator);
      start_line(out, level + 1);
      write(out, item, level + 1);
    }
    if (!items.empty()) start_line(out, level);
    append(out, "]");
  }

  void write_object(std::string& out, const entries& map, int level) const {
    append(out, "{");
    for (const auto& [key, item] : map) {
      if (&key != &map.front().first) append(out, item_separator);
      start_line(out, level + 1);
      write_string(out, key.is<text>() ? string_in(key) : scalar_text(key));
      append(out, key_separator);
      write(out, item, level + 1);
    }
    if (!map.empty()) start_line(out, level);
    append(out, "}");
  }
};

}  // namespace gradus::detail::jinja
