#pragma once

// Tool calls whose arguments are not written as JSON.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/reply/argument_kinds.hpp>
#include <gradus/text/reply/reader.hpp>
#include <gradus/types/strings.hpp>

namespace gradus::detail {

/// Reads what stands between the markers of a call. Values may be written as in JSON, Python or Gemma's templates.
class native_call_reader {
 public:
  native_call_reader(std::string_view text, std::span<const callable_tool> tools) : rest_(text), tools_(tools) {}

  /// None, unless the text is calls of known tools.
  std::vector<tool_call> read(call_syntax syntax) {
    std::vector<tool_call> calls;
    if (syntax == call_syntax::tags) {
      calls.push_back(tagged_call());
    } else if (syntax == call_syntax::braces) {
      expect("call:");
      calls.push_back(listed_call("{", ":", "}"));
    } else {
      expect("[");
      list("]", [&] { calls.push_back(listed_call("(", "=", ")")); });
    }
    return is_broken_ || !trimmed(rest_).empty() ? std::vector<tool_call>() : calls;
  }

  /// Whether the text ended inside a string. Then what seemed to close the call was a part of that.
  [[nodiscard]] bool needs_more() const noexcept { return needs_more_; }

 private:
  using json = nlohmann::ordered_json;

  static std::string quoted(std::string_view text) {
    return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  }

  bool take(std::string_view text) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(json_blanks), rest_.size()));
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void expect(std::string_view text) { is_broken_ = is_broken_ || !take(text); }

  std::string_view up_to(std::string_view end, bool is_string = false) {
    const std::size_t length = is_broken_ ? std::string_view::npos : rest_.find(end);
    if (length == std::string_view::npos) {
      needs_more_ = needs_more_ || (is_string && !is_broken_);
      is_broken_ = true;
      return {};
    }
    return std::exchange(rest_, rest_.substr(length + end.size())).substr(0, length);
  }

  void list(std::string_view close, const auto& read_item) {
    for (bool is_first = true; !is_broken_ && !take(close); is_first = false) {
      if (!is_first) expect(",");
      if (is_broken_ || take(close)) return;
      read_item();
    }
  }

  const callable_tool* tool_before(std::string_view end) {
    const auto tool = std::ranges::find(tools_, trimmed(up_to(end)), &callable_tool::name);
    is_broken_ = is_broken_ || tool == tools_.end();
    return is_broken_ ? nullptr : &*tool;
  }

  tool_call listed_call(std::string_view open, std::string_view assign, std::string_view close) {
    const callable_tool* tool = tool_before(open);
    return tool == nullptr ? tool_call() : tool_call{.name = tool->name, .arguments = members(assign, close)};
  }

  tool_call tagged_call() {
    expect("<function=");
    const callable_tool* tool = tool_before(">");
    std::string joined;
    while (!is_broken_ && !take("</function>")) {
      expect("<parameter=");
      const std::string key(up_to(">"));
      if (!is_broken_) joined += concat(joined.empty() ? "" : ", ", quoted(key), ": ", tagged_value(*tool, key));
    }
    return is_broken_ ? tool_call() : tool_call{.name = tool->name, .arguments = concat('{', joined, '}')};
  }

  std::string tagged_value(const callable_tool& tool, const std::string& key) {
    const unsigned kinds = argument_kinds::of_member(tool.parameters, key);
    native_call_reader trial = *this;
    if (const std::string value = kinds == 0 ? "" : trial.literal();
        kinds != 0 && !trial.is_broken_ && trial.take(parameter_close) && (kinds & kind_of(value)) != 0) {
      *this = trial;
      return value;
    }
    std::string_view text = up_to(parameter_close, true);
    text.remove_prefix(text.starts_with('\n') ? 1 : 0);
    text.remove_suffix(text.ends_with('\n') ? 1 : 0);
    return quoted(text);
  }

  static unsigned kind_of(const std::string& value) {
    if (value[0] == '[' || value[0] == '{') return value[0] == '[' ? argument_kinds::array : argument_kinds::object;
    return argument_kinds::of_value(json::parse(value, nullptr, false));
  }

  std::string members(std::string_view assign, std::string_view close) {
    std::string joined;
    list(close, [&] {
      const std::optional<std::string> in_quotes = string();
      if (in_quotes) expect(assign);
      joined += concat(joined.empty() ? "" : ", ", in_quotes ? *in_quotes : quoted(trimmed(up_to(assign))), ": ");
      joined += literal();
    });
    return concat('{', joined, '}');
  }

  std::string items() {
    std::string joined;
    list("]", [&] { joined += concat(joined.empty() ? "" : ", ", literal()); });
    return concat('[', joined, ']');
  }

  /// The next value, as JSON.
  std::string literal() {
    constexpr int max_depth = 100;
    is_broken_ = is_broken_ || ++depth_ > max_depth;
    const std::optional<std::string> text = string();
    std::string value = text ? *text : take("{") ? members(":", "}") : take("[") ? items() : word();
    --depth_;
    return value;
  }

  std::string word() {
    if (take("true") || take("True")) return "true";
    if (take("false") || take("False")) return "false";
    if (take("null") || take("None")) return "null";
    const std::string_view number = rest_.substr(0, rest_.find_first_not_of("0123456789+-.eE"));
    rest_.remove_prefix(number.size());
    is_broken_ = is_broken_ || !json::accept(number);
    return std::string(number);
  }

  std::optional<std::string> string() {
    if (take(braces_quote)) return quoted(up_to(braces_quote, true));
    const char quote = take("\"") ? '"' : take("'") ? '\'' : '\0';
    if (quote == '\0') return std::nullopt;
    std::string text = "\"";
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      const char byte = rest_[i];
      if (byte == quote) {
        rest_.remove_prefix(i + 1);
        is_broken_ = is_broken_ || !json::accept(text += '"');
        return text;
      }
      text += byte == '\\' && i + 1 < rest_.size() ? escape(rest_[++i]) : as_in_json(byte);
    }
    needs_more_ = needs_more_ || !is_broken_;
    is_broken_ = true;
    return text;
  }

  static std::string as_in_json(char byte) {
    if (byte != '"' && static_cast<unsigned char>(byte) >= 0x20) return {byte};
    const std::string spelt = quoted({&byte, 1});
    return spelt.substr(1, spelt.size() - 2);
  }

  /// Python's escapes are JSON's and two more. Before anything else, a backslash is itself.
  static std::string escape(char letter) {
    if (letter == '\'') return "'";
    if (letter == 'x') return "\\u00";
    const bool is_known = std::string_view("\"\\/bfnrtu").find(letter) != std::string_view::npos;
    return is_known ? std::string{'\\', letter} : "\\\\" + as_in_json(letter);
  }

  std::string_view rest_;
  std::span<const callable_tool> tools_;
  int depth_ = 0;
  bool is_broken_ = false;
  bool needs_more_ = false;
};

}  // namespace gradus::detail
