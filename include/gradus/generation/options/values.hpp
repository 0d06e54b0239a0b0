#pragma once

// Reads the value of an option. Lists and quoted strings are written as in JSON.

#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/generation/options/options.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail {

/// Splits at the commas that are outside brackets and quotes, and leaves out empty parts.
inline std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  const auto cut = [&](std::size_t end) {
    if (const auto part = trimmed(text.substr(begin, end - begin)); !part.empty()) parts.push_back(part);
    begin = end + 1;
  };
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (quoted) {
      if (text[i] == '\\') ++i;
    } else if (text[i] == '[' || text[i] == ']') {
      depth += text[i] == '[' ? 1 : -1;
    } else if (text[i] == ',' && depth == 0) {
      cut(i);
    }
  }
  if (quoted || depth != 0)
    fail(failure_code::invalid_argument, "options: a quote or a bracket is not closed in ", text);
  cut(text.size());
  return parts;
}

// Each `read_value` says whether the text is a value of its type, and each `type_name` names one.

template <class Number>
  requires std::is_arithmetic_v<Number>
bool read_value(std::string_view text, Number& value) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size();
}

inline bool read_value(std::string_view text, bool& value) {
  value = text == "true" || text == "True" || text == "t" || text == "1";
  return value || text == "false" || text == "False" || text == "f" || text == "0";
}

inline bool read_value(std::string_view text, early_stopping& value) {
  bool early = false;
  const bool known = read_value(text, early);
  value = !known ? early_stopping::never : early ? early_stopping::when_full : early_stopping::heuristic;
  return known || text == "never" || text == "\"never\"";
}

/// Reads the four digits after \u, and those of a second half if there is one, and appends the character as UTF-8.
inline bool read_unicode_escape(std::string_view& text, std::string& value) {
  const auto unit = [&text](unsigned& code) {
    const std::string digits(text.substr(0, 4));
    const bool whole = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr - digits.data() == 4;
    text.remove_prefix(whole ? 4 : 0);
    return whole;
  };
  unsigned code = 0;
  if (!unit(code) || code >> 10U == 0x37) return false;
  if (unsigned low = 0; code >> 10U == 0x36) {
    if (!text.starts_with("\\u")) return false;
    text.remove_prefix(2);
    if (!unit(low) || low >> 10U != 0x37) return false;
    code = 0x10000 + ((code & 0x3FFU) << 10U | (low & 0x3FFU));
  }
  append_character(value, code);
  return true;
}

inline bool read_value(std::string_view text, std::string& value) {
  value = text;
  if (!text.starts_with('"')) return true;
  if (text.size() < 2 || !text.ends_with('"')) return false;
  value.clear();
  for (text = text.substr(1, text.size() - 2); !text.empty();) {
    const bool escape = text.starts_with('\\');
    if (text.starts_with('"') || (escape && text.size() < 2)) return false;
    const char c = text[escape ? 1 : 0];
    text.remove_prefix(escape ? 2 : 1);
    if (!escape) {
      value += c;
    } else if (const std::size_t at = std::string_view("\"\\/bfnrt").find(c); at != std::string_view::npos) {
      value += "\"\\/\b\f\n\r\t"[at];
    } else if (c != 'u' || !read_unicode_escape(text, value)) {
      return false;
    }
  }
  return true;
}

inline bool is_list(std::string_view text) { return text.starts_with('[') && text.ends_with(']'); }

/// A single item stands for a list of one.
inline std::vector<std::string_view> items_of(std::string_view text) {
  return is_list(text) ? split_at_commas(text.substr(1, text.size() - 2)) : std::vector{text};
}

template <class Item>
bool read_value(std::string_view text, std::vector<Item>& value);

inline bool read_value(std::string_view text, biased_sequence& value) {
  const auto items = items_of(text);
  return items.size() == 2 && is_list(items[0]) && read_value(items[0], value.tokens) &&
         read_value(items[1], value.bias);
}

inline bool read_value(std::string_view text, layer_choice& value) {
  std::string word;
  if (!read_value(text, word) || (word != "low" && word != "high")) return read_value(text, value.layers);
  value = word == "low" ? layer_choice::low : layer_choice::high;
  return true;
}

template <class Item>
bool read_value(std::string_view text, std::vector<Item>& value) {
  constexpr bool nested = std::same_as<Item, std::vector<token_id>>;
  for (const std::string_view item : items_of(text)) {
    if ((nested && !is_list(item)) || !read_value(item, value.emplace_back())) return false;
  }
  return true;
}

/// Whether a text that would be taken letter for letter shows that it was meant otherwise: it has Python's quotes or a
/// word processor's, or an escape whose quotes a shell has removed.
inline bool is_misquoted(std::string_view text) {
  const std::string_view inner = trimmed(text, " [](){},");
  const auto is_between = [&](std::string_view open, std::string_view close) {
    return inner.starts_with(open) && inner.ends_with(close) && !trimmed(inner, open).empty();
  };
  const auto has = [&](std::string_view escape) { return text.find(escape) != std::string_view::npos; };
  return is_between("'", "'") || is_between("\"", "\"") || is_between("\u201C", "\u201D") ||
         is_between("\u2018", "\u2019") || has("\\n") || has("\\r") || has("\\t") || has("\\u") || has("\\x");
}

inline bool read_value(std::string_view text, std::vector<std::string>& value) {
  // A comma between Python's quotes cuts an item in two, so only the whole list shows them.
  const bool list_is_misquoted = text.find('"') == std::string_view::npos && is_misquoted(text);
  for (const std::string_view item : items_of(text)) {
    if (list_is_misquoted || (!item.starts_with('"') && is_misquoted(item))) {
      fail(failure_code::invalid_argument, "options: ", text,
           R"( is ambiguous; write strings as JSON does, such as ["\n","END"], or "\\text" for a backslash, and in a )"
           "shell put all the options in single quotes");
    }
    if (!read_value(item, value.emplace_back())) return false;
  }
  return true;
}

template <class Value>
constexpr std::string_view type_name() {
  if constexpr (std::same_as<Value, bool> || std::same_as<Value, early_stopping>) return "bool";
  if constexpr (std::integral<Value>) return "int";
  return std::floating_point<Value> ? "float" : "list";
}

}  // namespace gradus::detail
