#pragma once

// Keeps what a caller gives a template from spelling control tokens. Each such spelling is marked before rendering,
// and encoded as ordinary text afterwards.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/tables.hpp>
#include <gradus/text/jinja/marks.hpp>
#include <gradus/text/jinja/strings.hpp>
#include <gradus/text/jinja/value.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::chatting {

class plain_content {
 public:
  /// The control tokens are the special ones, and the other added tokens that `controls` accepts. `source` must outlive
  /// this.
  plain_content(const tokenizer& source, const std::function<bool(std::string_view)>& controls) : source_(source) {
    for (const auto& [spelling, id] : source.added_tokens()) {
      if (source.vocabulary().is_special(id) || controls(spelling)) spellings_.add(spelling, id);
      longest_ = std::max(longest_, spelling.size());
    }
  }

  [[nodiscard]] jinja::value marked(const jinja::value& data) const {
    if (data.is<jinja::text>()) return marked_text(jinja::string_in(data));
    if (const auto* list = data.as<jinja::sequence>()) {
      jinja::values items = list->items;
      for (jinja::value& item : items) item = marked(item);
      return items;
    }
    if (!data.is<jinja::mapping>()) return data;
    jinja::entries members = jinja::entries_in(data);
    for (auto& [key, item] : members) {
      const bool is_part = jinja::string_in(key) == "text" && item.is<jinja::text>();
      item = is_part ? closed_off(marked_text(jinja::string_in(item))) : marked(item);
      key = marked(key);
    }
    return members;
  }

  /// A mark that the template has parted from its twin still divides the text, so that no token forms across it.
  [[nodiscard]] std::vector<token_id> encode(std::string_view prompt) const {
    std::size_t mark = prompt.find_first_of(jinja::both_marks);
    std::vector<token_id> ids = encode_piece(prompt.substr(0, mark), false);
    while (mark != std::string_view::npos) {
      const bool opens = prompt[mark] == jinja::opening_mark;
      prompt.remove_prefix(mark + 1);
      mark = prompt.find_first_of(jinja::both_marks);
      const std::string_view piece = prompt.substr(0, mark);
      const bool is_enclosed = opens && mark != std::string_view::npos && prompt[mark] == jinja::closing_mark;
      if (!piece.empty()) append_inner_piece(ids, piece, is_enclosed && token_size_at(piece) == piece.size());
    }
    return ids;
  }

 private:
  /// Of the longest control token that `text` starts with, or 0.
  [[nodiscard]] std::size_t token_size_at(std::string_view text) const {
    std::size_t longest = 0;
    spellings_.for_each_prefix(text, [&](std::size_t size, token_id /*id*/) { longest = size; });
    return longest;
  }

  [[nodiscard]] std::string marked_text(std::string_view text) const {
    if (text.find_first_of(jinja::both_marks) != std::string_view::npos) {
      fail(failure_code::invalid_argument, "chat template: a message or variable is not valid UTF-8");
    }
    std::string result;
    while (!text.empty()) {
      const std::size_t size = token_size_at(text);
      if (size == 0) {
        result += text.front();
      } else {
        result += concat(jinja::opening_mark, text.substr(0, size), jinja::closing_mark);
      }
      text.remove_prefix(std::max<std::size_t>(size, 1));
    }
    return result;
  }

  /// Templates join the parts of a content, perhaps trimmed, so the next one could finish a token that this one starts.
  [[nodiscard]] std::string closed_off(std::string part) const {
    const std::string_view kept = jinja::strip_right(part);
    for (std::size_t size = std::min(longest_, kept.size()); size > 0; --size) {
      if (spellings_.has_key_starting_with(kept.substr(kept.size() - size)))
        return part.insert(kept.size(), 1, jinja::closing_mark);
    }
    return part;
  }

  [[nodiscard]] std::vector<token_id> encode_piece(std::string_view piece, bool is_plain) const {
    return is_plain ? source_.encode_without_added_tokens(piece) : source_.encode(piece, {.add_special_tokens = false});
  }

  /// Some tokenizers put a space before a text. A line break in front takes that space, and is then dropped with it.
  void append_inner_piece(std::vector<token_id>& ids, std::string_view piece, bool is_plain) const {
    const std::vector<token_id> line_break = encode_piece("\n", false);
    std::vector<token_id> more = encode_piece(concat('\n', piece), is_plain);
    if (const auto [unmatched, rest] = std::ranges::mismatch(line_break, more); unmatched == line_break.end()) {
      more.erase(more.begin(), rest);
    } else {
      more = encode_piece(piece, is_plain);
    }
    if (is_plain && std::ranges::any_of(more, [&](token_id id) { return source_.vocabulary()[id] == piece; })) {
      fail(failure_code::unsupported, "plain_content: the tokenizer has no other way to spell \"", piece, '"');
    }
    ids.insert(ids.end(), more.begin(), more.end());
  }

  const tokenizer& source_;
  tokenizing::prefix_tree spellings_;
  std::size_t longest_ = 0;
};

}  // namespace gradus::detail::chatting
