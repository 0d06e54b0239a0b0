#pragma once

// The part of a reply's frame that holds arguments which are not written as a JSON object.

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <vector>

#include <gradus/grammar/schema/json_network.hpp>
#include <gradus/text/reply/argument_kinds.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/text/reply/options.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail {

/// Each argument's name and scalars are written in the model's own way. Lists and objects within them are JSON.
class native_arguments {
 public:
  /// It takes the states that it needs from `next_state` on.
  native_arguments(call_syntax syntax, regex_pool& pool, schema_plan& plan, std::vector<frame_edge>& frame,
                   std::uint32_t& next_state)
      : syntax_(syntax), pool_(pool), plan_(plan), frame_(frame), next_state_(next_state) {}

  /// Leads from one state to another by a whole call of `tool`, whose parameters are `schema`.
  void add_call(std::uint32_t from, std::uint32_t to, const callable_tool& tool, schema_id schema) {
    const bool is_tags = syntax_ == call_syntax::tags;
    const bool is_python = syntax_ == call_syntax::python;
    const std::string head = is_tags     ? concat("\n<function=", tool.name, ">\n")
                             : is_python ? concat(tool.name, '(')
                                         : concat("call:", tool.name, '{');
    const regex_id comma = pool_.literal(is_tags ? "" : is_python ? ", " : ",");
    const regex_id tail = pool_.literal(is_tags ? "</function>" : is_python ? ")" : "}");

    for (const std::uint32_t container : std::vector(plan_.values[schema].containers)) {
      // Each place has two states: one before any argument is written, and one after.
      std::uint32_t none = next_state_++;
      std::uint32_t some = next_state_++;
      frame_.push_back({from, none, pool_.literal(head)});
      for (const argument& each : arguments_of(tool, plan_.containers[container])) {
        const std::uint32_t value = next_state_++;
        const regex_id key =
            pool_.literal(is_tags ? concat("<parameter=", each.name, ">\n") : concat(each.name, is_python ? '=' : ':'));
        frame_.insert(frame_.end(), {{none, value, key}, {some, value, pool_.sequence(comma, key)}});
        for (std::uint32_t* state : {&none, &some}) {
          if (!each.is_required) frame_.push_back({*state, next_state_, empty_text});
          *state = next_state_++;
        }
        add_value(value, some, tool, each);
      }
      frame_.insert(frame_.end(), {{none, to, tail}, {some, to, tail}});
    }
  }

 private:
  struct argument {
    std::string name;
    schema_id value;
    bool is_required;
  };

  [[noreturn]] static void refuse(const callable_tool& tool, std::string_view cause) {
    fail(failure_code::unsupported, "tools: in this model's form of a call, '", tool.name, "' cannot have ", cause);
  }

  std::vector<argument> arguments_of(const callable_tool& tool, const container_plan& object) {
    std::vector<argument> all;
    all.reserve(object.fixed.size());
    for (const entry_plan& member : object.fixed)
      all.push_back({name_in(member.key), member.value, member.is_required});
    if (!object.conditions.choices.empty() || object.witnesses != 0 || object.size.max < all.size() ||
        object.size.min > std::ranges::count(all, true, &argument::is_required))
      refuse(tool, "conditions among its parameters, or a bound on their number");
    for (const argument& each : all) {
      if (each.name.empty() || each.name != trimmed(each.name) || each.name.find_first_of("\\'<>:=,(){}") != npos)
        refuse(tool, concat("a parameter named '", each.name, "'"));
    }
    if (syntax_ != call_syntax::braces) return all;
    // Gemma's templates sort them, in what the model reads and in what it has learnt to write.
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    std::ranges::sort(all, [&](const argument& a, const argument& b) {
      return std::ranges::lexicographical_compare(a.name, b.name, {}, lower, lower);
    });
    return all;
  }

  /// A named member's key is one text, with its closing quote.
  std::string name_in(regex_id key) {
    std::string name;
    for (int byte = 0; byte < 256; ++byte) {
      const regex_id rest = pool_.next_once(key, static_cast<std::uint8_t>(byte));
      if (rest == no_text) continue;
      name += static_cast<char>(byte);
      key = rest;
      byte = -1;
    }
    name.pop_back();
    return name;
  }

  void add_value(std::uint32_t from, std::uint32_t to, const callable_tool& tool, const argument& given) {
    value_plan value = plan_.values[given.value];
    if (syntax_ != call_syntax::braces) add_python_words(value.scalars);
    if (syntax_ == call_syntax::braces) {
      const regex_id quote = pool_.literal(braces_quote);
      value.scalars.push_back(pool_.sequence(quote, bare_strings(value, quote), quote));
    } else if (syntax_ == call_syntax::python) {  // Beside JSON's strings, those in single quotes that need no escape.
      const regex_id quote = pool_.literal("'");
      const regex_id escaped = pool_.characters(character_set::of({{0, 0x1F}, {'\'', '\''}, {'\\', '\\'}}));
      value.scalars.push_back(pool_.sequence(quote, bare_strings(value, escaped), quote));
    } else {
      std::erase_if(value.scalars, [&](regex_id scalar) { return pool_.next_once(scalar, '"') != no_text; });
      const regex_id others = read_as_other(argument_kinds::of_member(tool.parameters, given.name));
      const regex_id close = pool_.literal(concat('\n', parameter_close, '\n'));
      const regex_id strings = pool_.without(bare_strings(value, pool_.literal(parameter_close)), others);
      if (strings == no_text && value.scalars.empty() && value.containers.empty())
        refuse(tool, concat("the strings that '", given.name, "' takes"));
      frame_.insert(frame_.end(), {{from, to, pool_.sequence(strings, close)}, {next_state_, to, close}});
      to = next_state_++;
    }
    std::erase(value.scalars, no_text);
    frame_.push_back({.from = from, .to = to, .value = size32(plan_.values)});
    plan_.values.push_back(std::move(value));
  }

  void add_python_words(std::vector<regex_id>& scalars) {
    for (const auto& [word, in_python] : {std::pair{"true", "True"}, {"false", "False"}, {"null", "None"}}) {
      if (std::ranges::count(scalars, pool_.literal(word)) > 0) scalars.push_back(pool_.literal(in_python));
    }
  }

  /// The value's strings with no escapes. A pattern knows only JSON's spelling, so it gives those that need none.
  regex_id bare_strings(const value_plan& value, regex_id end) {
    const regex_id unescaped = pool_.characters(~character_set::of({{0, 0x1F}, {'"', '"'}, {'\\', '\\'}}));
    regex_id all = no_text;
    for (const auto& [pattern, length] : value.strings) {
      all = pool_.choice(all, pattern == pool_.universe()
                                  ? pool_.repeat(character_, length.min, length.max)
                                  : pool_.both(pattern, pool_.repeat(unescaped, length.min, length.max)));
    }
    return pool_.without(all, pool_.sequence(anything_, end, anything_));
  }

  /// All texts that the reader might take for one of these kinds, and not for a string.
  regex_id read_as_other(unsigned kinds) {
    const regex_id blanks = pool_.repeat(pool_.characters(character_set::of({{'\t', '\r'}, {' ', ' '}})), 0);
    const regex_id digit = pool_.byte_range('0', '9');
    const regex_id numeral = pool_.characters(character_set::of({{'+', '+'}, {'-', '.'}, {'E', 'E'}, {'e', 'e'}}));
    const auto text = [&](auto... words) { return pool_.choice(no_text, pool_.literal(words)...); };
    const auto only = [&](unsigned kind, regex_id texts) { return (kinds & kind) != 0 ? texts : no_text; };
    const regex_id number =
        pool_.sequence(pool_.optional(text("-")), digit, pool_.repeat(pool_.choice(digit, numeral), 0));
    return pool_.sequence(blanks,
                          pool_.choice(only(argument_kinds::null, text("null", "None")),
                                       only(argument_kinds::boolean, text("true", "True", "false", "False")),
                                       only(argument_kinds::number, number),
                                       only(argument_kinds::array, pool_.sequence(text("["), anything_)),
                                       only(argument_kinds::object, pool_.sequence(text("{"), anything_))),
                          blanks);
  }

  static constexpr std::size_t npos = std::string::npos;

  call_syntax syntax_;
  regex_pool& pool_;
  schema_plan& plan_;
  std::vector<frame_edge>& frame_;
  std::uint32_t& next_state_;
  regex_id character_ = pool_.characters(character_set::all());
  regex_id anything_ = pool_.repeat(character_, 0);
};

}  // namespace gradus::detail
