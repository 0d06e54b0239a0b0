#pragma once

// What transformers does to a chat before its template sees it, and to the text afterwards.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/text/jinja/comparison.hpp>
#include <gradus/text/jinja/marks.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::chatting {

using jinja::entries;
using jinja::value;
using jinja::values;

inline const value* member_of(const entries& object, const char* name) {
  return jinja::find_entry(object, std::string(name));
}

/// Templates allow for a missing member, but not for a null one. They also differ in what they call the reasoning.
inline entries prepared(entries message) {
  std::erase_if(message, [](const auto& member) { return member.second.template is<jinja::none>(); });
  for (const char* name : {"reasoning_content", "thinking", "reasoning"}) {
    const value* reasoning = member_of(message, name);
    if (reasoning == nullptr) continue;
    entries aliased{{std::string("thinking"), *reasoning}};
    for (const auto& [key, item] : message) jinja::set_entry(aliased, key, item);
    jinja::set_entry(aliased, std::string("reasoning_content"), *reasoning);
    return aliased;
  }
  return message;
}

/// Ends a prompt inside its last message. A tag after that message's text shows where the template put it.
class open_ending {
 public:
  /// Adds the tag to the last of `messages`.
  explicit open_ending(values& messages) {
    const value* content = messages.empty() ? nullptr : member_of(jinja::entries_in(messages.back()), "content");
    if (content == nullptr) reject("there is no last message with a content");
    messages.back() = with_member(messages.back(), "content", tagged_content(*content));
  }

  [[nodiscard]] std::string cut(std::string prompt) const {
    const std::size_t end = prompt.rfind(tag.substr(0, tag.size() - 1));
    if (end == std::string::npos ||
        jinja::find(jinja::without_marks(prompt), jinja::strip(jinja::without_marks(text_))) == jinja::nowhere) {
      reject("the template leaves out or changes the text of the last message");
    }
    // A template that trims the tag's own space would have trimmed the message.
    const std::string_view whole = prompt;
    prompt.resize(whole.substr(end).starts_with(tag) ? end : jinja::strip_right(whole.substr(0, end)).size());
    return prompt;
  }

 private:
  static constexpr std::string_view tag = "END_OF_THE_OPEN_MESSAGE ";

  [[noreturn]] static void reject(std::string_view cause) {
    fail(failure_code::invalid_argument, "chat template: continue_final_message: ", cause);
  }

  static value with_member(const value& object, const char* name, value item) {
    entries members = jinja::entries_in(object);
    jinja::set_entry(members, std::string(name), std::move(item));
    return members;
  }

  value tagged_text(const value& text) {
    if (!text.is<jinja::text>()) reject("the last message has no text");
    text_ = jinja::string_in(text);
    return concat(text_, tag);
  }

  /// A content is a text, or a list of parts of which some have one.
  value tagged_content(const value& content) {
    if (!content.is<jinja::sequence>()) return tagged_text(content);
    values parts = content.as<jinja::sequence>()->items;
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      if (const value* text = part->is<jinja::mapping>() ? member_of(jinja::entries_in(*part), "text") : nullptr) {
        *part = with_member(*part, "text", tagged_text(*text));
        return parts;
      }
    }
    reject("the last message has no text");
  }

  std::string text_;
};

}  // namespace gradus::detail::chatting
