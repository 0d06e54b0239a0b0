#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <utf8proc.h>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/pattern.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// Rewrites valid UTF-8 as valid UTF-8.
using normalizer = std::function<std::string(std::string_view)>;

/// The result lies in `storage`, unless there are no steps.
inline std::string_view normalize(std::span<const normalizer> steps, std::string_view text, std::string& storage) {
  const std::size_t limit = max_normalizer_growth * text.size() + max_token_bytes;
  for (const normalizer& step : steps) {
    storage = step(text);
    text = storage;
    if (text.size() > limit) {
      fail(failure_code::limit_exceeded, "tokenizer: its normalizer makes the text over ", max_normalizer_growth,
           " times as long");
    }
  }
  return text;
}

struct prepend_text {
  std::string prefix;

  std::string operator()(std::string_view text) const { return text.empty() ? std::string() : concat(prefix, text); }
};

struct replace_matches {
  pattern target;
  std::string content;

  std::string operator()(std::string_view text) const {
    std::string result;
    target.partition(text, [&](std::string_view part, bool is_match) {
      result += is_match ? content : part;
      check_text_size(result);
    });
    return result;
  }
};

struct strip_white_space {
  bool left;
  bool right;

  std::string operator()(std::string_view text) const {
    if (left) text = without_leading_space(text);
    return std::string(right ? without_trailing_space(text) : text);
  }
};

/// NFC, NFD, NFKC or NFKD.
class unicode_form {
 public:
  /// `options` holds UTF8PROC_COMPOSE or UTF8PROC_DECOMPOSE, and perhaps UTF8PROC_COMPAT.
  explicit unicode_form(int options) : options_(static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE)) {}

  std::string operator()(std::string_view text) const {
    std::string result;
    result.reserve(text.size());
    code_points points;
    for (std::size_t at = 0; at < text.size();) {
      // ASCII is the same in every form, unless a mark follows it.
      if (byte_at(text, at) < 0x80 && (at + 1 == text.size() || byte_at(text, at + 1) < 0x80)) {
        result += text[at++];
        continue;
      }
      points.clear();
      do {
        const std::string_view character = character_at(text, at);
        append_decomposed(points, code_point_of(character));
        at += character.size();
      } while (at < text.size() && byte_at(text, at) >= 0x80);
      order_marks(points);
      append_composed(result, points);
    }
    return result;
  }

 private:
  using code_points = std::vector<utf8proc_int32_t>;

  void append_decomposed(code_points& points, utf8proc_int32_t point) const {
    std::array<utf8proc_int32_t, 18> parts{};  // Unicode promises that no character decomposes into more.
    const auto count = utf8proc_decompose_char(point, parts.data(), std::ssize(parts), options_, nullptr);
    points.insert(points.end(), parts.begin(), parts.begin() + count);
  }

  /// utf8proc's own ordering takes quadratic time on a long run of marks.
  static void order_marks(code_points& points) {
    const auto class_of = [](utf8proc_int32_t point) { return utf8proc_get_property(point)->combining_class; };
    for (auto first = points.begin(); first != points.end();) {
      const auto last = std::find_if(first, points.end(), [&](auto point) { return class_of(point) == 0; });
      if (last - first > 1) {
        std::multimap<int, utf8proc_int32_t> by_class;  // Marks of one class keep their order.
        std::for_each(first, last, [&](auto point) { by_class.emplace(class_of(point), point); });
        std::transform(by_class.begin(), by_class.end(), first, [](const auto& mark) { return mark.second; });
      }
      first = last == points.end() ? last : last + 1;
    }
  }

  void append_composed(std::string& result, code_points& points) const {
    // U+11A7 combines with nothing, but some utf8proc releases let a Hangul syllable swallow it.
    constexpr utf8proc_int32_t jungseong_o_yae = 0x11A7;
    for (auto first = points.begin(); first != points.end();) {
      const auto last = std::find(first + 1, points.end(), jungseong_o_yae);
      const auto count = utf8proc_normalize_utf32(&*first, last - first, options_);
      std::for_each_n(first, count, [&](auto point) { append_code_point(result, point); });
      first = last;
    }
  }

  utf8proc_option_t options_;
};

}  // namespace gradus::detail::tokenizing
