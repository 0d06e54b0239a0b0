#pragma once

// The reader takes one byte at a time, which is why the cuts between chunks cannot matter.

#include <algorithm>
#include <array>
#include <utility>

#include <gradus/io/input.hpp>
#include <gradus/text/reply/native_calls.hpp>
#include <gradus/text/reply/reader.hpp>
#include <gradus/types/linkage.hpp>
#include <gradus/types/strings.hpp>

namespace gradus {
namespace detail {

inline bool is_json_blank(char byte) { return json_blanks.find(byte) != std::string_view::npos; }

/// Null, unless the text is an object with a name.
inline nlohmann::ordered_json call_object_in(std::string_view text) {
  try {
    nlohmann::ordered_json call = gradus::parse_json(text, "a tool call");
    return call.contains("name") && call["name"].is_string() ? call : nullptr;
  } catch (const failure&) {
    return nullptr;
  }
}

/// With no marker, only its first key tells a call from an answer in JSON.
inline bool may_be_bare_call(std::string_view object) {
  constexpr std::string_view key = R"("name")";
  object.remove_prefix(std::min(object.find_first_not_of(json_blanks, 1), object.size()));
  return key.starts_with(object.substr(0, key.size()));
}

}  // namespace detail

GRADUS_DEFINITION void reply_reader::nesting::take(char byte) {
  if (in_string) {
    in_string = escaped || byte != '"';
    escaped = !escaped && byte == '\\';
  } else if (byte == '{' || byte == '[') {
    ++depth;
  } else if (byte == '}' || byte == ']') {
    --depth;
  } else {
    in_string = byte == '"';
  }
}

GRADUS_DEFINITION reply_reader::reply_reader(reply_format format, const reply_options& options)
    : format_(std::move(format)),
      tools_(detail::callable_tools(options)),
      has_schema_(!options.json_schema.is_null()),
      stage_(format_.starts_in_reasoning || format_.reasoning_open.empty() ? stage::text : stage::opening),
      field_(format_.starts_in_reasoning ? reply_part_kind::reasoning : reply_part_kind::content),
      follows_marker_(format_.starts_in_reasoning) {
  if (format_.calls == call_syntax::none) tools_.clear();
  if (format_.calls != call_syntax::object) format_.bare_call = false;
  if (format_.calls == call_syntax::channels && !format_.starts_in_reasoning) stage_ = stage::header;
}

GRADUS_DEFINITION std::vector<reply_part> reply_reader::push(std::string_view chunk) {
  for (const char byte : chunk) take(byte);
  return std::exchange(parts_, {});
}

GRADUS_DEFINITION std::vector<reply_part> reply_reader::finish() {
  const bool is_bare = stage_ == stage::object && call_start_ == 0;
  if (stage_ == stage::opening || stage_ == stage::text || is_bare) {
    stage_ = stage::text;
    for (const char byte : std::exchange(held_, {})) add_text(byte);
    if (!follows_marker_ && !is_in_reasoning()) add(field_, std::exchange(blanks_, {}));
  }
  return std::exchange(parts_, {});
}

GRADUS_DEFINITION bool reply_reader::is_in_call() const noexcept {
  using enum stage;
  return stage_ == before_call || stage_ == name || stage_ == object || stage_ == native || stage_ == arguments;
}

GRADUS_DEFINITION void reply_reader::take(char byte) {
  switch (stage_) {
    case stage::opening: return take_opening(byte);
    case stage::header: return take_header(byte);
    case stage::native: return take_native(byte);
    case stage::text: return take_text(byte);
    case stage::before_call: return take_before_call(byte);
    case stage::name: return take_name(byte);
    case stage::object: return take_object(byte);
    case stage::after_call: return take_after_call(byte);
    case stage::arguments: add(reply_part_kind::arguments, {&byte, 1}); break;
    case stage::rest_of_object: break;
  }
  nesting_.take(byte);
  const bool is_in_object = format_.calls == call_syntax::object || format_.calls == call_syntax::list;
  if (nesting_.depth == 1) stage_ = is_in_object ? stage::rest_of_object : stage::after_call;
  if (nesting_.depth == 0) stage_ = stage::after_call;
}

GRADUS_DEFINITION void reply_reader::take_opening(char byte) {
  (held_.empty() && detail::is_json_blank(byte) ? blanks_ : held_) += byte;
  if (held_ == format_.reasoning_open) {
    held_.clear();
    stage_ = stage::text;
    field_ = reply_part_kind::reasoning;
    follows_marker_ = true;
  } else if (!format_.reasoning_open.starts_with(held_)) {
    stage_ = stage::text;
    for (const char each : std::exchange(held_, {})) take(each);
  }
}

/// A header says whether its message is reasoning, content or a call. That of a call is held up to its arguments.
GRADUS_DEFINITION void reply_reader::take_header(char byte) {
  using namespace detail;
  constexpr std::size_t longest = 512;
  const std::string_view header = trimmed(held_);
  const std::string_view recipient = trimmed(harmony::recipient);
  const std::size_t to = header.find(recipient);
  if (to != std::string_view::npos && header.ends_with(harmony::body) && !is_json_blank(byte)) {
    const std::string_view rest = header.substr(to + recipient.size());
    if (byte == '{' && begin_call(rest.substr(0, rest.find_first_of(" <")))) return begin_arguments();
    held_ += byte;
    return give_up_call();
  }
  held_ += byte;
  const auto may_start_with = [text = trimmed(held_)](std::string_view start) {
    return start.starts_with(text.substr(0, start.size()));
  };
  if (to == std::string_view::npos && held_.ends_with(harmony::body)) {
    const bool reasons = held_.find(concat(harmony::name, "analysis")) != std::string::npos;
    field_ = reasons ? reply_part_kind::reasoning : reply_part_kind::content;
    held_.clear();
    stage_ = stage::text;
    follows_marker_ = true;
  } else if (held_.size() > longest ||
             std::ranges::none_of(std::array{harmony::start, harmony::name, recipient}, may_start_with)) {
    give_up_call();
  }
}

GRADUS_DEFINITION void reply_reader::take_text(char byte) {
  const bool starts_answer = !is_in_reasoning() && held_.empty() && reply_.content.empty() && reply_.tool_calls.empty();
  if (byte == '{' && starts_answer && format_.bare_call && !tools_.empty()) return take_before_call(byte);
  for (held_ += byte; !held_.empty() && !follow_marker(); held_.erase(0, 1)) add_text(held_.front());
}

GRADUS_DEFINITION std::vector<std::string_view> reply_reader::awaited_markers() const {
  if (format_.calls == call_syntax::channels) return {detail::harmony::end};
  std::vector<std::string_view> markers;
  if (is_in_reasoning()) markers.emplace_back(format_.reasoning_close);
  const bool is_in_json = has_schema_ && !reply_.content.empty();  // Its strings may spell a marker.
  if (!tools_.empty() && !is_in_json) markers.emplace_back(format_.call_open);
  if (!reply_.tool_calls.empty()) markers.emplace_back(format_.call_close);
  std::erase(markers, "");
  return markers;
}

/// Whether the held bytes are a marker, or may become one.
GRADUS_DEFINITION bool reply_reader::follow_marker() {
  const std::vector<std::string_view> markers = awaited_markers();
  if (std::ranges::count(markers, held_) == 0)
    return std::ranges::any_of(markers, [&](std::string_view marker) { return marker.starts_with(held_); });
  if (held_ == format_.call_open) {
    stage_ = stage::before_call;
    return true;
  }
  held_.clear();
  blanks_.clear();
  field_ = reply_part_kind::content;
  follows_marker_ = true;
  if (format_.calls == call_syntax::channels) stage_ = stage::header;
  return true;
}

GRADUS_DEFINITION void reply_reader::take_before_call(char byte) {
  call_start_ = held_.size();
  held_ += byte;
  if (detail::is_json_blank(byte)) return;
  if (format_.calls == call_syntax::named) {
    stage_ = stage::name;
  } else if (detail::has_native_arguments(format_.calls)) {
    stage_ = stage::native;
    if (byte != (format_.calls == call_syntax::tags ? '<' : format_.calls == call_syntax::braces ? 'c' : '['))
      give_up_call();
  } else if (byte == '{') {
    stage_ = stage::object;
    nesting_ = {.depth = 1};
    has_tried_head_ = false;
  } else if (byte != '[' || std::exchange(is_in_list_, true)) {
    give_up_call();
  }
}

GRADUS_DEFINITION void reply_reader::take_name(char byte) {
  constexpr std::size_t longest = 256;
  std::string_view name = detail::trimmed(std::string_view(held_).substr(call_start_));
  if (byte == '{' && name.ends_with(format_.before_arguments)) {
    name.remove_suffix(format_.before_arguments.size());
    if (begin_call(detail::trimmed(name))) return begin_arguments();
  }
  held_ += byte;
  if (byte == '{' || held_.size() > longest) give_up_call();
}

/// Arguments that follow the name are passed on as they come. Any other object is read once it is whole.
GRADUS_DEFINITION void reply_reader::take_object(char byte) {
  held_ += byte;
  nesting_.take(byte);
  const std::string_view text = std::string_view(held_).substr(call_start_);
  if (call_start_ == 0 && !detail::may_be_bare_call(text)) return give_up_call();
  const auto is_arguments = [&](const std::string& key) {
    return key == "arguments" || key == format_.before_arguments;
  };

  if (byte == '{' && !nesting_.in_string && nesting_.depth == 2 && !std::exchange(has_tried_head_, true)) {
    const nlohmann::ordered_json head = detail::call_object_in(detail::concat(text, "}}"));
    if (!head.is_null() && is_arguments(std::prev(head.end()).key()) && begin_call(head["name"].get<std::string>()))
      begin_arguments();
  } else if (nesting_.depth == 0) {
    const nlohmann::ordered_json call = detail::call_object_in(text);
    const bool is_answer = has_schema_ && call_start_ == 0 && !call.contains(format_.before_arguments);
    if (call.is_null() || is_answer || !begin_call(call["name"].get<std::string>())) return give_up_call();
    const auto arguments = call.value(format_.before_arguments, call.value("arguments", nlohmann::ordered_json()));
    const std::string written = arguments.is_string() ? arguments.get<std::string>() : arguments.dump();
    add(reply_part_kind::arguments, arguments.is_null() ? "{}" : written);
    stage_ = stage::after_call;
  }
}

/// Such arguments become JSON once their call is whole.
GRADUS_DEFINITION void reply_reader::take_native(char byte) {
  held_ += byte;
  std::string_view text = std::string_view(held_).substr(call_start_);
  if (!text.ends_with(format_.call_close)) return;
  text.remove_suffix(format_.call_close.size());
  detail::native_call_reader reader(text, tools_);
  const std::vector<tool_call> calls = reader.read(format_.calls);
  if (calls.empty()) return reader.needs_more() ? void() : give_up_call();
  for (const tool_call& call : calls) {
    begin_call(call.name);
    add(reply_part_kind::arguments, call.arguments);
  }
  stage_ = stage::text;
}

GRADUS_DEFINITION void reply_reader::take_after_call(char byte) {
  if (is_in_list_ && detail::is_json_blank(byte)) return;
  if (is_in_list_ && byte == ',') {
    held_ = byte;
    stage_ = stage::before_call;
    return;
  }
  stage_ = stage::text;
  if (!std::exchange(is_in_list_, false) || byte != ']') take_text(byte);
}

/// A call ends the reasoning, since some models leave out its closing marker.
GRADUS_DEFINITION bool reply_reader::begin_call(std::string_view name) {
  if (std::ranges::count(tools_, name, &detail::callable_tool::name) == 0) return false;
  add(reply_part_kind::call, name);
  held_.clear();
  blanks_.clear();
  field_ = reply_part_kind::content;
  follows_marker_ = true;
  return true;
}

GRADUS_DEFINITION void reply_reader::begin_arguments() {
  add(reply_part_kind::arguments, "{");
  nesting_ = {.depth = 2};
  stage_ = stage::arguments;
}

/// The byte that showed the text to be no call is read again, since it may start a marker.
GRADUS_DEFINITION void reply_reader::give_up_call() {
  const std::string text = std::exchange(held_, {});
  stage_ = stage::text;
  is_in_list_ = false;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) add_text(text[i]);
  take_text(text.back());
}

GRADUS_DEFINITION void reply_reader::add_text(char byte) {
  if (detail::is_json_blank(byte)) {
    blanks_ += byte;
    return;
  }
  if (follows_marker_ && (is_in_reasoning() ? reply_.reasoning : reply_.content).empty()) blanks_.clear();
  add(field_, std::exchange(blanks_, {}) + byte);
  follows_marker_ = false;
}

GRADUS_DEFINITION void reply_reader::add(reply_part_kind kind, std::string_view text) {
  if (text.empty()) return;
  switch (kind) {
    case reply_part_kind::reasoning: reply_.reasoning += text; break;
    case reply_part_kind::content: reply_.content += text; break;
    case reply_part_kind::call: reply_.tool_calls.push_back({.name = std::string(text)}); break;
    case reply_part_kind::arguments: reply_.tool_calls.back().arguments += text; break;
  }
  if (kind == reply_part_kind::call || parts_.empty() || parts_.back().kind != kind) parts_.push_back({kind, {}});
  parts_.back().text += text;
}

}  // namespace gradus
