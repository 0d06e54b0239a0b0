#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/generation/options/list.hpp>
#include <gradus/generation/options/parsing.hpp>
#include <gradus/generation/options/values.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

namespace detail {

inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      diagonal =
          std::exchange(costs[j + 1], std::min({costs[j] + 1, costs[j + 1] + 1, diagonal + (c == b[j] ? 0 : 1)}));
    }
  }
  return costs.back();
}

[[noreturn]] inline void fail_on_unknown_option(std::string_view key) {
  key = key.substr(0, 100);
  std::string_view nearest;
  std::size_t least = std::string_view::npos;
  for_each_option([&](std::string_view name, auto /*member*/, std::string_view /*help*/) {
    const bool contains = key.size() > 2 && name.find(key) != std::string_view::npos;
    if (const std::size_t distance = contains ? 2 : edit_distance(key, name); distance < least) {
      least = distance;
      nearest = name;
    }
  });
  fail(failure_code::invalid_argument, "unknown option '", key, "'; the nearest is '", nearest, "'");
}

template <class Value>
[[gnu::noinline]] void assign_option(std::string_view key, std::string_view type, std::string_view text,
                                     std::optional<Value>& option) {
  constexpr std::string_view own_type = type_name<Value>();
  if (option) fail(failure_code::invalid_argument, key, ": given twice");
  const bool narrower = type == "int" && (own_type == "float" || std::same_as<Value, std::vector<token_id>>);
  if (!type.empty() && type != own_type && !narrower) {
    fail(failure_code::invalid_argument, key, ": takes a value of type ", own_type, ", not ", type);
  }
  if (!read_value(text, option.emplace())) {
    fail(failure_code::invalid_argument, key, ": '", text, "' is not a valid ", own_type);
  }
}

GRADUS_DEFINITION bool set_option(generation_options& options, std::string_view key, std::string_view type,
                                  std::string_view text) {
  bool known = false;
  for_each_option([&](std::string_view name, auto member, std::string_view /*help*/) {
    if (name != key) return;
    known = true;
    assign_option(key, type, text, options.*member);
  });
  return known;
}

}  // namespace detail

GRADUS_DEFINITION generation_options parse_options(std::string_view text) {
  using namespace detail;
  generation_options options;
  for (const std::string_view item : split_at_commas(text)) {
    const std::size_t equals = item.find('=');
    std::string_view key = trimmed(item.substr(0, equals));
    std::string_view type = "bool";
    std::string_view value = key.starts_with('!') ? "false" : "true";
    if (equals == std::string_view::npos) {
      key.remove_prefix(key.starts_with('!') ? 1 : 0);
    } else {
      const std::size_t colon = key.find(':');
      type = colon == std::string_view::npos ? "" : trimmed(key.substr(colon + 1));
      key = trimmed(key.substr(0, colon));
      value = trimmed(item.substr(equals + 1));
    }
    if (!set_option(options, key, type, value)) fail_on_unknown_option(key);
  }
  return options;
}

GRADUS_DEFINITION std::string option_help() {
  std::string text =
      "Options are key=value, key:type=value, flag or !flag, with commas between them.\n"
      "Lists and quoted strings are written as in JSON. What is not given comes from the model.\n";
  detail::for_each_option([&]<class Value>(std::string_view name, std::optional<Value> generation_options::* /*member*/,
                                           std::string_view help) {
    text += detail::concat("  ", name, ':', detail::type_name<Value>(), "\n      ", help, '\n');
  });
  return text;
}

}  // namespace gradus
