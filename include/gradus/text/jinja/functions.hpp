#pragma once

// The global functions: Jinja's own, and the two that transformers adds.

#include <array>
#include <clocale>
#include <cstddef>
#include <ctime>
#include <list>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/access.hpp>
#include <gradus/text/jinja/arguments.hpp>
#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/limits.hpp>
#include <gradus/text/jinja/printing.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

/// The global functions of one rendering, with the namespaces that they have made.
class global_functions {
 public:
  static constexpr std::array<std::string_view, 5> names{"range", "dict", "namespace", "strftime_now",
                                                         "raise_exception"};

  value call(std::string_view name, arguments& given) {
    if (name == "range") return range(given);
    if (name == "dict") return dictionary(given);
    if (name == "namespace") return new_namespace(given);
    if (name == "strftime_now") return format_now(string_in(given.take("format")));
    if (name == "raise_exception") fail(failure_code::invalid_argument, printed(given.take("message")));
    refuse("calling a method apart from its object");
  }

 private:
  static value range(arguments& given) {
    integer start = 0;
    integer stop = integer_in(given.take("stop"));
    if (given.has_positional()) start = std::exchange(stop, integer_in(given.take("stop")));
    const integer step = given.has_positional() ? integer_in(given.take("step")) : 1;
    if (step == 0) fail(failure_code::invalid_argument, "range: the step is zero");

    values items;
    for (integer next = start; step > 0 ? next < stop : next > stop;) {
      if (items.size() == max_range_items) {
        fail(failure_code::limit_exceeded, "range: more than ", max_range_items, " items");
      }
      items.emplace_back(next);
      if (__builtin_add_overflow(next, step, &next)) break;
    }
    return {std::move(items), flavor::range};
  }

  static entries entries_of_pairs(const value& pairs) {
    entries result;
    for (const value& pair : items_of(pairs)) {
      const values both = items_of(pair);
      if (both.size() != 2) fail_on_type("a pair of a key and its item", pair);
      set_entry(result, both[0], both[1]);
    }
    return result;
  }

  static entries dictionary(arguments& given) {
    entries result;
    if (given.has_positional()) {
      const value source = given.take("mapping");
      check_defined(source);
      result = source.is<mapping>() ? entries_in(source) : entries_of_pairs(source);
    }
    for (const auto& [name, item] : given.take_keywords()) set_entry(result, std::string(name), item);
    return result;
  }

  value new_namespace(arguments& given) {
    spend_steps(2);
    attributes& space = namespaces_.emplace_back();
    for (const auto& [name, item] : dictionary(given)) {
      spend_bytes(2 * bytes_per_step + string_in(name).size());
      space[string_in(name)] = item;
    }
    return &space;
  }

  /// Local time with English names, as Python gives it, whatever locale the program has set.
  static value format_now(std::string_view format) {
    static const locale_t english = ::newlocale(LC_ALL_MASK, "C", nullptr);
    const std::time_t now = std::time(nullptr);
    std::tm time{};
    ::localtime_r(&now, &time);

    std::string result;
    while (!format.empty()) {
      const std::size_t length = format.starts_with("%-") ? 3 : (format.starts_with('%') ? 2 : 1);
      const std::string part(format.substr(0, length));
      format.remove_prefix(part.size());
      if (length == 1) {
        append(result, part);
        continue;
      }
      constexpr std::string_view known = "aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyY%";
      if (part.size() < length || known.find(part.back()) == std::string_view::npos) {
        refuse("'", part, "' in strftime_now");
      }
      spend_steps(1);
      std::array<char, 64> field{};
      append(result, {field.data(), ::strftime_l(field.data(), field.size(), part.c_str(), &time, english)});
    }
    return result;
  }

  std::list<attributes> namespaces_;
};

}  // namespace gradus::detail::jinja
