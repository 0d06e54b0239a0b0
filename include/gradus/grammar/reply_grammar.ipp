#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/native_arguments.hpp>
#include <gradus/grammar/reply_grammar.hpp>
#include <gradus/grammar/schema/compile.hpp>
#include <gradus/types/access.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

/// Makes the network of a reply. All its schemas are planned as the members of one object, and its frame leads to each.
class reply_network_builder {
 public:
  reply_network_builder(const reply_format& format, const reply_options& options)
      : format_(format), options_(options), tools_(callable_tools(options)) {
    if (!tools_.empty() && format.calls == call_syntax::none)
      fail(failure_code::unsupported, "tools: the chat template takes none, or its form of a call is not a known one");
    if (!tools_.empty() && format.call_open.empty() && format.calls != call_syntax::channels)
      fail(failure_code::invalid_argument, "reply_format: calls need a `call_open`");
  }

  std::unique_ptr<network> build() && {
    schema_document document(joined_schemas(), true);
    plan_ = plan_schema(pool_, document);
    if (format_.calls == call_syntax::channels) {
      add_channels();
    } else {
      add_reasoning();
      if (!tools_.empty()) add_calls();
    }
    return std::make_unique<json_network>(std::move(pool_), std::move(plan_), max_blanks, std::move(frame_));
  }

 private:
  enum state : std::uint32_t { start, answer, value, calls, call, after_call, after_calls, first_free };

  static constexpr std::uint32_t max_blanks = 32;
  static constexpr const char* answer_key = "the answer";  // No tool's name has a space.

  /// Each gets an id, so that its references stay within it.
  [[nodiscard]] std::string joined_schemas() const {
    nlohmann::ordered_json members = nlohmann::ordered_json::object();
    for (const auto& [name, parameters] : tools_) members[name] = parameters;
    if (!options_.json_schema.is_null()) members[answer_key] = options_.json_schema;
    for (std::size_t place = 0; nlohmann::ordered_json & schema : members) {
      if (schema.is_object()) schema["$id"] = schema.value("$id", nlohmann::ordered_json(concat("schema-", place++)));
    }
    return concat(R"({"type": "object", "properties": )", members.dump(), '}');
  }

  schema_id schema_named(const std::string& name) {
    for (const entry_plan& member : plan_.containers[plan_.values[plan_.root].containers.at(0)].fixed) {
      if (pool_.matches(member.key, name + '"')) return member.value;
    }
    fail(failure_code::invalid_argument, "json_schema: no value is valid against the schema of ", name);
  }

  void add_reasoning() {
    if (format_.reasoning_close.empty()) return add_answer(start, no_text);
    const regex_id open = pool_.literal(format_.reasoning_open);
    const regex_id close = pool_.literal(format_.reasoning_close);
    const regex_id lead = format_.starts_in_reasoning ? empty_text : pool_.sequence(blanks_, open);
    frame_.push_back({start, answer, pool_.sequence(lead, pool_.without(up_to(close), containing(call_open())))});
    add_answer(answer, no_text);
    if (!tools_.empty())
      frame_.push_back({start, calls, pool_.sequence(lead, pool_.without(up_to(call_open()), containing(close)))});
    if (!format_.starts_in_reasoning) add_answer(start, starting_with(open));
  }

  /// `barred` are the texts that a reader would take for something else.
  void add_answer(state from, regex_id barred) {
    if (!tools_.empty() && format_.bare_call) {
      frame_.push_back({from, calls, empty_text});
      barred = pool_.choice(barred, starting_with(pool_.sequence(pool_.literal("{"), any_blanks_, quoted("name"))));
    }
    const bool must_call = options_.tool_choice == tool_choice::required;
    if (must_call || !options_.json_schema.is_null()) {
      frame_.push_back({from, calls, pool_.sequence(blanks_, call_open())});
    } else {
      frame_.push_back({from, calls, pool_.without(up_to(call_open()), barred)});
      frame_.push_back(
          {from, frame_edge::end, pool_.without(anything_, pool_.choice(containing(call_open()), barred))});
    }
    if (must_call || options_.json_schema.is_null()) return;
    frame_.push_back({from, value, blanks_});
    frame_.push_back({.from = value, .to = frame_edge::end, .value = schema_named(answer_key)});
  }

  void add_calls() {
    const bool is_list = format_.calls == call_syntax::list || format_.calls == call_syntax::python;
    frame_.push_back({calls, call, is_list ? spaced("[") : empty_text});
    for (const callable_tool& tool : tools_) add_call(tool);
    const regex_id close = format_.call_close.empty() ? empty_text : spaced(format_.call_close);
    frame_.push_back({after_call, after_calls, pool_.sequence(is_list ? spaced("]") : empty_text, close)});
    frame_.push_back({after_calls, frame_edge::end, empty_text});
    if (!options_.parallel_tool_calls || format_.bare_call) return;
    frame_.push_back(is_list ? frame_edge{after_call, call, spaced(format_.calls == call_syntax::python ? ", " : ",")}
                             : frame_edge{after_calls, calls, spaced(format_.call_open)});
  }

  void add_call(const callable_tool& tool) {
    if (has_native_arguments(format_.calls)) {
      return native_arguments(format_.calls, pool_, plan_, frame_, next_state_)
          .add_call(call, after_call, tool, schema_named(tool.name));
    }
    const bool is_named = format_.calls == call_syntax::named;
    const regex_id head = is_named ? pool_.sequence(pool_.literal(tool.name), pool_.literal(format_.before_arguments))
                                   : pool_.sequence(spaced("{"), key("name"), blanks_, quoted(tool.name), spaced(","),
                                                    key(format_.before_arguments));
    const std::uint32_t before = next_state_++;
    const std::uint32_t after = next_state_++;
    frame_.push_back({call, before, pool_.sequence(head, blanks_)});
    frame_.push_back({.from = before, .to = after, .value = schema_named(tool.name)});
    frame_.push_back({after, after_call, is_named ? empty_text : spaced("}")});
  }

  /// Reasoning, and then an answer or one call, which a remark to the user may precede.
  void add_channels() {
    const auto text = [&](const auto&... parts) { return pool_.literal(concat(parts...)); };
    const regex_id rest = pool_.sequence(up_to(text(harmony::end)), text(harmony::start));
    const regex_id as_json = pool_.optional(
        pool_.choice(text(" json"), text(' ', harmony::constraint, "json"), text(harmony::constraint, "json")));
    const regex_id body = text(harmony::body);
    const regex_id commentary = text(harmony::name, "commentary");
    const regex_id reasoning = pool_.sequence(text(harmony::name, "analysis"), body, rest);
    frame_.push_back({start, answer, format_.starts_in_reasoning ? rest : pool_.optional(reasoning)});

    const regex_id final = pool_.sequence(text(harmony::name, "final"), as_json, body);
    const bool may_answer = options_.tool_choice != tool_choice::required;
    if (may_answer && options_.json_schema.is_null()) {
      const regex_id words = pool_.without(anything_, containing(text(harmony::end)));
      frame_.push_back({answer, frame_edge::end, pool_.sequence(final, words)});
    } else if (may_answer) {
      frame_.push_back({answer, value, pool_.sequence(final, blanks_)});
      frame_.push_back({.from = value, .to = frame_edge::end, .value = schema_named(answer_key)});
    }
    if (tools_.empty()) return;

    const bool may_remark = may_answer && options_.json_schema.is_null();
    frame_.push_back({answer, call, may_remark ? pool_.optional(pool_.sequence(commentary, body, rest)) : empty_text});
    for (const callable_tool& tool : tools_) {
      const regex_id to = text(harmony::recipient, tool.name);
      const regex_id header = pool_.choice(pool_.sequence(to, commentary), pool_.sequence(commentary, to));
      frame_.push_back({call, next_state_, pool_.sequence(header, as_json, body)});
      frame_.push_back({.from = next_state_++, .to = frame_edge::end, .value = schema_named(tool.name)});
    }
  }

  regex_id call_open() { return tools_.empty() ? no_text : pool_.literal(format_.call_open); }
  regex_id spaced(std::string_view text) { return pool_.sequence(blanks_, pool_.literal(text)); }
  regex_id quoted(std::string_view text) { return pool_.literal(concat('"', text, '"')); }
  regex_id key(std::string_view name) { return pool_.sequence(blanks_, quoted(name), spaced(":")); }
  regex_id up_to(regex_id marker) { return pool_.earliest(pool_.sequence(anything_, marker)); }
  regex_id containing(regex_id marker) { return pool_.sequence(anything_, marker, anything_); }
  regex_id starting_with(regex_id text) { return pool_.sequence(any_blanks_, text, anything_); }

  const reply_format& format_;
  const reply_options& options_;
  std::vector<callable_tool> tools_;
  regex_pool pool_;
  schema_plan plan_;
  std::vector<frame_edge> frame_;
  std::uint32_t next_state_ = first_free;

  // Any bytes, since a thinking budget may end the reasoning inside a character.
  regex_id anything_ = pool_.repeat(pool_.byte_range(0, 255), 0);
  regex_id blank_ = pool_.characters(character_set::of({{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}));
  regex_id blanks_ = pool_.repeat(blank_, 0, max_blanks);
  regex_id any_blanks_ = pool_.repeat(blank_, 0);
};

}  // namespace detail

GRADUS_DEFINITION grammar reply_grammar(const reply_format& format, const reply_options& options) {
  return detail::access::make<grammar>("reply_grammar", detail::reply_network_builder(format, options).build(),
                                       grammar_ending::end_token);
}

GRADUS_DEFINITION token_index reply_index(const reply_format& format, const token_index& index) {
  const vocabulary& tokens = index.vocabulary();
  const std::vector<token_id> markers = format.special_markers(tokens);
  if (markers.empty()) return index;
  std::vector<std::string> pieces;
  std::vector<token_id> special;
  for (token_id id = 0; std::cmp_less(id, tokens.size()); ++id) {
    pieces.emplace_back(tokens[id]);
    if (tokens.is_special(id) && std::ranges::count(markers, id) == 0) special.push_back(id);
  }
  return token_index(vocabulary(std::move(pieces), special), {index.end_tokens().begin(), index.end_tokens().end()});
}

}  // namespace gradus
