#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/byte_spellings.hpp>
#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/parts/merging.hpp>
#include <gradus/text/parts/token_output.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

struct merge_list_options {
  token_id unknown = no_token;  ///< Without it, a character that has no token is dropped.
  bool fuse_unknown = false;
  bool byte_fallback = false;
  bool ignore_merges = false;  ///< A word that is a token is that token, whatever the merges would make of it.
};

/// The BPE of tokenizer.json: a word starts as characters, and a ranked list says which pairs merge.
class merge_list_model {
 public:
  using scratch = symbol_chain;

  merge_list_model(token_table tokens, std::size_t merge_count, merge_list_options options)
      : tokens_(std::move(tokens)),
        options_(options),
        fallback_(options.byte_fallback ? byte_fallback(tokens_) : byte_fallback()),
        merges_(merge_count),
        merges_to_itself_(static_cast<std::size_t>(tokens_.end_id())) {
    for (std::size_t point = 0; point < common_characters_.size(); ++point) {
      std::string character;
      append_code_point(character, static_cast<utf8proc_int32_t>(point));
      common_characters_[point] = tokens_.find(character);
    }
  }

  /// Ranks below all earlier merges.
  void add_merge(std::string_view left, std::string_view right) {
    const auto id_of = [&](std::string_view token) {
      const token_id id = token.empty() ? no_token : tokens_.find(token);
      if (id == no_token) {
        fail(failure_code::bad_format, "the merge of \"", left, "\" and \"", right, "\" needs \"", token,
             "\", which is not in the vocab");
      }
      return id;
    };
    const merge_rule rule{merge_count_++, id_of(concat(left, right))};
    const token_id left_id = id_of(left);
    merges_.find_or_add(left_id, id_of(right)) = rule;
    merged_seams_.set(seam_of(left, right));
  }

  [[nodiscard]] const token_table& tokens() const { return tokens_; }

  void encode(std::string_view word, scratch& chain, token_output& output) const {
    const token_id whole = tokens_.find(word);
    if (!output.accepts(whole)) return merge(word, chain, output);

    // Most words are one token. That the merges agree is learnt on first use, as proving it for all would slow loading.
    std::atomic<bool>& proven = merges_to_itself_[static_cast<std::size_t>(whole)];
    if (options_.ignore_merges || proven.load(std::memory_order_relaxed)) return output.ids.push_back(whole);
    const std::size_t start = output.ids.size();
    merge(word, chain, output);
    if (output.ids.size() == start + 1 && output.ids.back() == whole) proven.store(true, std::memory_order_relaxed);
  }

 private:
  static std::size_t seam_of(std::string_view left, std::string_view right) {
    return std::size_t{byte_at(left, left.size() - 1)} << 8 | byte_at(right, 0);
  }

  void merge(std::string_view word, symbol_chain& chain, token_output& output) const {
    const auto rule_of = [&](symbol_chain::pair pair) {
      const merge_rule rule = merges_.find(pair.left, pair.right);
      return output.accepts(rule.result) ? rule : merge_rule{};
    };
    chain.reserve(word.size());
    for_each_symbol(word, output, [&](token_id id) {
      // Llama 2 and Mistral hand over a whole text as one word. It falls apart at the seams that no merge crosses.
      if (!chain.empty() && !merged_seams_[seam_of(tokens_[chain.back()], tokens_[id])]) {
        chain.merge_into(output.ids, rule_of);
      }
      chain.push_back(id);
    });
    chain.merge_into(output.ids, rule_of);
  }

  template <class Sink>
  void for_each_symbol(std::string_view word, const token_output& output, Sink add) const {
    bool owes_unknown = false;
    while (!word.empty()) {
      const std::string_view character = character_at(word, 0);
      word.remove_prefix(character.size());
      if (const token_id id = id_of_character(character); output.accepts(id)) {
        if (std::exchange(owes_unknown, false)) add(options_.unknown);
        add(id);
      } else if (!fallback_.try_spell(character, add) && options_.unknown != no_token) {
        if (std::exchange(owes_unknown, true) && !options_.fuse_unknown) add(options_.unknown);
      }
    }
    if (owes_unknown) add(options_.unknown);
  }

  [[nodiscard]] token_id id_of_character(std::string_view character) const {
    const auto point = static_cast<std::size_t>(code_point_of(character));
    return point < common_characters_.size() ? common_characters_[point] : tokens_.find(character);
  }

  token_table tokens_;
  merge_list_options options_;
  byte_fallback fallback_;
  std::array<token_id, byte_letters.byte_of.size()> common_characters_{};
  pair_map<merge_rule> merges_;
  std::int32_t merge_count_ = 0;
  std::bitset<1 << 16> merged_seams_;  ///< By the last byte of the left token and the first of the right.
  mutable std::vector<std::atomic<bool>> merges_to_itself_;
};

/// The BPE of tiktoken: a word starts as bytes, and two symbols merge if together they are a token. Ids are ranks.
class ranked_bytes_model {
 public:
  using scratch = symbol_chain;

  explicit ranked_bytes_model(token_table tokens) : tokens_(std::move(tokens)) {
    for (std::size_t byte = 0; byte < bytes_.size(); ++byte) {
      bytes_[byte] = tokens_.find(std::string(1, static_cast<char>(byte)));
    }
  }

  [[nodiscard]] const token_table& tokens() const { return tokens_; }

  void encode(std::string_view word, scratch& chain, token_output& output) const {
    if (const token_id whole = tokens_.find(word); whole != no_token) return output.ids.push_back(whole);

    chain.reserve(word.size());
    for (const char byte : word) chain.push_back(bytes_[static_cast<unsigned char>(byte)]);
    const std::size_t start = output.ids.size();
    chain.merge_into(output.ids, [&](symbol_chain::pair pair) {
      const token_id id = tokens_.find(word.substr(pair.begin, pair.end - pair.begin));
      return id == no_token ? merge_rule{} : merge_rule{id, id};
    });

    // A byte without a rank is a fault only if no merge took it in.
    for (std::size_t i = start, at = 0; i < output.ids.size(); at += tokens_[output.ids[i++]].size()) {
      if (output.ids[i] == no_token) {
        fail(failure_code::invalid_argument, "tokenizer: the text has the byte ", byte_at(word, at),
             ", which has no rank");
      }
    }
  }

 private:
  token_table tokens_;
  std::array<token_id, 256> bytes_{};
};

}  // namespace gradus::detail::tokenizing
