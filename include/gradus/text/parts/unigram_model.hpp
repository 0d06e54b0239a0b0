#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// Cuts a word into the tokens whose log-probabilities have the highest sum.
class unigram_model {
  /// The best way found to spell a prefix of the word: its score and its last token.
  struct path {
    double score = 0;
    std::uint32_t last_size = 0;
    token_id last = no_token;
  };

 public:
  using scratch = std::vector<path>;

  /// There is a score for each id of `tokens`, and at least one. `unknown` may be `no_token`.
  unigram_model(token_table tokens, std::vector<double> scores, token_id unknown, bool has_byte_fallback)
      : tokens_(std::move(tokens)),
        scores_(std::move(scores)),
        prefixes_(3 * scores_.size()),
        fallback_(has_byte_fallback ? byte_fallback(tokens_) : byte_fallback()),
        unknown_(unknown),
        unknown_score_(*std::min_element(scores_.begin(), scores_.end()) - unknown_penalty) {
    for (token_id id = 0; id < tokens_.end_id(); ++id) prefixes_.add(tokens_[id], id);
  }

  [[nodiscard]] const token_table& tokens() const { return tokens_; }

  void encode(std::string_view word, scratch& paths, token_output& output) const {
    find_best_paths(word, paths, output);

    // Paths link backwards, so the word's ids are written in reverse and turned round at the end.
    const auto start = std::ssize(output.ids);
    for (std::size_t end = word.size(); end > 0;) {
      std::size_t begin = end - paths[end].last_size;
      if (paths[end].last != unknown_) {
        output.ids.push_back(paths[end].last);
      } else {
        while (begin > 0 && paths[begin].last == unknown_) begin -= paths[begin].last_size;
        append_unknown_reversed(word.substr(begin, end - begin), output.ids);
      }
      end = begin;
    }
    std::reverse(output.ids.begin() + start, output.ids.end());
  }

 private:
  static constexpr double unknown_penalty = 10;

  void find_best_paths(std::string_view word, std::vector<path>& paths, const token_output& output) const {
    paths.assign(word.size() + 1, path{});
    for (std::size_t at = 0; at < word.size(); at += character_size(byte_at(word, at))) {
      const auto offer = [&](std::size_t size, token_id id, double score) {
        const path extended{paths[at].score + score, static_cast<std::uint32_t>(size), id};
        path& best = paths[at + size];
        if (best.last_size == 0 || extended.score > best.score) best = extended;
      };
      const std::size_t first_size = character_size(byte_at(word, at));
      bool first_is_token = false;
      prefixes_.for_each_prefix(word.substr(at), [&](std::size_t size, token_id id) {
        if (!output.accepts(id)) return;
        offer(size, id, scores_[static_cast<std::size_t>(id)]);
        first_is_token |= size == first_size;
      });
      if (!first_is_token) offer(first_size, unknown_, unknown_score_);
    }
  }

  void append_unknown_reversed(std::string_view text, std::vector<token_id>& ids) const {
    if (unknown_ == no_token) {
      fail(failure_code::invalid_argument, "tokenizer: it has no token for \"", character_at(text, 0),
           "\" and no unk_id");
    }
    const auto start = std::ssize(ids);
    const bool spelled =
        text != tokens_[unknown_] && fallback_.try_spell(text, [&](token_id id) { ids.push_back(id); });
    if (!spelled) ids.push_back(unknown_);
    std::reverse(ids.begin() + start, ids.end());
  }

  token_table tokens_;
  std::vector<double> scores_;
  prefix_tree prefixes_;
  byte_fallback fallback_;
  token_id unknown_;
  double unknown_score_;
};

}  // namespace gradus::detail::tokenizing
