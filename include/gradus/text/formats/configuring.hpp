#pragma once

// Changes the parts of a tokenizer.json as its settings ask. transformers' classes build every stage anew. Here the
// file's stages stay wherever those of the class would depart from how the model was trained.

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <gradus/text/basics/pattern.hpp>
#include <gradus/text/formats/tokenizer_class.hpp>
#include <gradus/text/formats/tokenizer_settings.hpp>
#include <gradus/text/parts/character_map.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

/// The added tokens of a tokenizer, while more join them.
class added_token_list {
 public:
  explicit added_token_list(tokenizer_parts& parts)
      : tokens_(parts.added_tokens), model_tokens_(tokens_of(parts.model)), next_id_(model_tokens_.end_id()) {
    for (std::size_t place = 0; place < tokens_.size(); ++place) {
      place_of_content_[tokens_[place].content] = place;
      place_of_id_[tokens_[place].id] = place;
      next_id_ = std::max(next_id_, tokens_[place].id + 1);
    }
  }

  [[nodiscard]] added_token* find(const std::string& content) {
    const auto found = place_of_content_.find(content);
    return found != place_of_content_.end() ? &tokens_[found->second] : nullptr;
  }

  [[nodiscard]] bool holds(token_id id) const { return place_of_id_.contains(id); }

  /// A text that has an id keeps it. Any other gets the next one, whatever number the settings give it.
  void put(added_token token) {
    if (token.content.empty()) return;
    if (added_token* known = find(token.content)) {
      token.id = known->id;
      *known = std::move(token);
      return;
    }
    token.id = model_tokens_.find(token.content);
    if (token.id == no_token) token.id = next_id_++;
    place_of_content_[token.content] = tokens_.size();
    tokens_.push_back(std::move(token));
  }

  /// Gives a new text to the file's token of this id, if that is no token of the model.
  void rename(token_id id, const std::string& content) {
    if (!holds(id) || model_tokens_.holds(id) || content.empty()) return;
    if (find(content) != nullptr || model_tokens_.find(content) != no_token) return;
    const std::size_t place = place_of_id_.at(id);
    place_of_content_.erase(std::exchange(tokens_[place].content, content));
    place_of_content_[content] = place;
  }

 private:
  std::vector<added_token>& tokens_;
  const token_table& model_tokens_;
  token_id next_id_;
  std::map<std::string, std::size_t> place_of_content_;
  std::map<token_id, std::size_t> place_of_id_;  ///< Of the file's own tokens.
};

inline void add_tokens(const tokenizer_settings& settings, tokenizer_class kind, added_token_list& tokens) {
  // The generic class starts from the file's added tokens. The others start from none, so the settings can rename them.
  const bool starts_afresh = kind != tokenizer_class::generic;
  for (const auto& [id, token] : settings.numbered_tokens) {
    if (settings.numbered_tokens_win && starts_afresh) tokens.rename(id, token.content);
    if (settings.numbered_tokens_win || (!tokens.holds(id) && tokens.find(token.content) == nullptr)) tokens.put(token);
  }

  const auto add_special = [&](const added_token& token, bool is_named) {
    added_token* known = tokens.find(token.content);
    if (kind == tokenizer_class::qwen2) {
      tokens.put({.content = token.content, .special = true});
    } else if (known == nullptr) {
      tokens.put(token);
    } else if (is_named && starts_afresh) {
      known->special = true;
    }
  };
  for (const auto& [name, token] : settings.named_tokens) add_special(token, true);
  for (const added_token& token : settings.extra_tokens) add_special(token, false);
}

/// The first step of this type, or null.
template <class Step, class Function>
Step* step_among(std::vector<Function>& steps) {
  for (Function& step : steps) {
    if (Step* found = step.template target<Step>()) return found;
  }
  return nullptr;
}

/// A class that was made for another kind of vocabulary would spoil every text.
inline bool fits(tokenizer_class kind, tokenizer_parts& parts) {
  switch (kind) {
    case tokenizer_class::generic: return true;
    case tokenizer_class::llama: return std::holds_alternative<merge_list_model>(parts.model);
    case tokenizer_class::t5:
    case tokenizer_class::pegasus: return std::holds_alternative<unigram_model>(parts.model);
    default: return step_among<byte_level>(parts.pre_tokenizers) != nullptr;
  }
}

inline constexpr const char* word_mark = "\xE2\x96\x81";

inline void use_llama_stages(const tokenizer_settings& settings, tokenizer_parts& parts) {
  const prepend_scheme marked = settings.legacy ? prepend_scheme::always : prepend_scheme::first;
  parts.normalizers.clear();
  parts.pre_tokenizers = {metaspace{word_mark, settings.add_prefix_space ? marked : prepend_scheme::never, false}};
  parts.decoding = {.replacements = {{word_mark, " ", " "}},
                    .bytes = decoding_rules::byte_form::tokens,
                    .stripped = " ",
                    .strip_count = settings.add_prefix_space ? 1U : 0U};
}

inline void use_t5_stages(tokenizer_parts& parts) {
  if (const auto* map = step_among<character_map>(parts.normalizers)) parts.normalizers = {normalizer(*map)};
  parts.pre_tokenizers = {split_at_white_space(), metaspace{word_mark, prepend_scheme::always, true}};
}

/// Some of Mistral's large tokenizers were published with another model's pattern.
inline void use_mistral_pattern(tokenizer_parts& parts) {
  constexpr token_id most_tokens_before_that_kind = 100'000;
  if (tokens_of(parts.model).end_id() <= most_tokens_before_that_kind || parts.pre_tokenizers.size() < 2) return;
  const std::string lead = R"([^\r\n\p{L}\p{N}]?)";
  const std::string upper = R"([\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}])";
  const std::string lower = R"([\p{Ll}\p{Lm}\p{Lo}\p{M}])";
  const std::string words = concat(lead, upper, '*', lower, "+|", lead, upper, '+', lower, '*',
                                   R"(|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)");
  parts.pre_tokenizers.front() = split_by_pattern{pattern(words, pattern_syntax::oniguruma), split_behavior::isolated};
}

inline tokenizer_parts configured(tokenizer_parts parts, const tokenizer_settings& settings) {
  using enum tokenizer_class;
  const tokenizer_class kind = fits(settings.kind, parts) ? settings.kind : generic;
  added_token_list tokens(parts);
  add_tokens(settings, kind, tokens);

  const auto id_of = [&](std::string_view wanted) {
    for (const auto& [name, token] : settings.named_tokens) {
      if (const added_token* known = name == wanted ? tokens.find(token.content) : nullptr) return known->id;
    }
    fail(failure_code::bad_format, "its class needs a ", wanted, ", and tokenizer_config.json has none");
  };
  if (kind == gpt2 || kind == roberta || kind == qwen2) {
    step_among<byte_level>(parts.pre_tokenizers)->add_prefix_space = settings.add_prefix_space;
  }
  if (kind == llama) use_llama_stages(settings, parts);
  if (kind == t5) use_t5_stages(parts);
  if (kind == roberta) parts.frame = {{id_of("cls_token")}, {id_of("sep_token")}};
  if (kind == t5 || kind == pegasus) parts.frame = {{}, {id_of("eos_token")}};
  if (settings.fix_mistral_regex) use_mistral_pattern(parts);
  parts.splits_special_tokens = settings.split_special_tokens;
  return parts;
}

}  // namespace gradus::detail::tokenizing
