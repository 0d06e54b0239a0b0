#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/scanner.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// The body of a rule, or a part of one.
struct rule_body {
  enum kind_type { terminal, reference, sequence, choice, repeat };
  kind_type kind = terminal;
  std::uint32_t symbol = empty_text;  ///< A terminal's regular expression, or the number of the rule referred to.
  repetition counts = {};
  std::vector<rule_body> parts = {};

  static rule_body of(kind_type kind, std::vector<rule_body> parts) {
    if (parts.size() == 1) return std::move(parts.front());
    return {.kind = kind, .parts = std::move(parts)};
  }

  static rule_body repeated(rule_body body, repetition counts) {
    rule_body result{.kind = repeat, .counts = counts};
    result.parts.push_back(std::move(body));
    return result;
  }

  template <class Visit>
  void for_each_reference(const Visit& visit) const {
    if (kind == reference) visit(symbol);
    for (const rule_body& part : parts) part.for_each_reference(visit);
  }
};

/// A context-free grammar as written.
struct rule_set {
  std::vector<rule_body> bodies;
  std::uint32_t start = 0;
};

/// Gathers rules by name while a grammar is read.
class rule_collector {
 public:
  explicit rule_collector(const grammar_scanner& in) : in_(in) {}

  /// For a name that has just been read.
  rule_body refer(std::string_view name) { return {.kind = rule_body::reference, .symbol = number_of(name)}; }

  /// Defining a name again adds alternatives.
  void define(std::string_view name, rule_body body) { rules_[number_of(name)].definitions.push_back(std::move(body)); }

  rule_set finish(std::string_view start) && {
    rule_set result;
    for (rule& each : rules_) {
      if (each.definitions.empty()) {
        in_.error_at(each.first_use, failure_code::bad_format, "the rule `", each.name, "` is not defined");
      }
      result.bodies.push_back(rule_body::of(rule_body::choice, std::move(each.definitions)));
    }
    if (!numbers_.contains(start)) in_.error(concat("there is no rule `", start, "` to start from"));
    result.start = numbers_[start];
    return result;
  }

 private:
  struct rule {
    std::string_view name;
    std::size_t first_use;
    std::vector<rule_body> definitions;
  };

  std::uint32_t number_of(std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(name, size32(rules_));
    if (is_new) rules_.push_back({name, in_.offset() - std::min(in_.offset(), name.size()), {}});
    return entry->second;
  }

  const grammar_scanner& in_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
  std::vector<rule> rules_;
};

}  // namespace gradus::detail
