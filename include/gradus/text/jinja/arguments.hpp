#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

/// The arguments of one call. The callee takes its parameters in order, and each comes by position or else by name.
class arguments {
 public:
  using keywords = std::vector<std::pair<std::string_view, value>>;

  arguments(std::string_view callee, values positional, keywords named)
      : callee_(callee), positional_(std::move(positional)), named_(std::move(named)) {}

  [[nodiscard]] std::size_t size() const { return positional_.size() + named_.size(); }
  [[nodiscard]] bool has_positional() const { return taken_ < positional_.size(); }

  std::optional<value> take_if_given(std::string_view name) {
    if (has_positional()) return positional_[taken_++];
    spend_steps(named_.size());
    const auto found = std::ranges::find(named_, name, &keywords::value_type::first);
    if (found == named_.end()) return std::nullopt;
    value argument = found->second;
    named_.erase(found);
    return argument;
  }

  value take(std::string_view name, value fallback) { return take_if_given(name).value_or(std::move(fallback)); }

  value take(std::string_view name) {
    if (auto argument = take_if_given(name)) return std::move(*argument);
    fail(failure_code::invalid_argument, callee_, ": the argument '", name, "' is missing");
  }

  bool take_flag(std::string_view name) { return is_true(take(name, false)); }
  keywords take_keywords() { return std::exchange(named_, {}); }

  values take_positional() {
    values rest;
    while (has_positional()) rest.push_back(positional_[taken_++]);
    return rest;
  }

  entries take_keyword_entries() {
    entries rest;
    for (const auto& [name, item] : take_keywords()) set_entry(rest, std::string(name), item);
    return rest;
  }

  /// For `map` and `select`, which hand their other arguments on.
  arguments take_rest(std::string_view callee) { return {callee, take_positional(), take_keywords()}; }

  /// An argument that is left over might have changed the result, so it is never ignored.
  void check_all_taken() const {
    if (has_positional()) refuse("giving '", callee_, "' ", positional_.size(), " arguments");
    if (!named_.empty()) refuse("the argument '", named_.front().first, "' of '", callee_, '\'');
  }

 private:
  std::string_view callee_;
  values positional_;
  keywords named_;
  std::size_t taken_ = 0;
};

/// A filter, a test or a method.
struct builtin {
  std::string_view name;
  value (*function)(const value& subject, arguments& given);

  value operator()(const value& subject, arguments given) const {
    spend_steps(1 + given.size());
    value result = function(subject, given);
    given.check_all_taken();
    return result;
  }
};

inline const builtin* find_builtin(std::span<const builtin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &builtin::name);
  return found != table.end() ? &*found : nullptr;
}

}  // namespace gradus::detail::jinja
