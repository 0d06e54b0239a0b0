#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/basics/limits.hpp>
#include <gradus/text/basics/tables.hpp>
#include <gradus/text/formats/json_document.hpp>
#include <gradus/text/formats/json_fields.hpp>
#include <gradus/text/formats/json_scanner.hpp>
#include <gradus/text/formats/json_stages.hpp>
#include <gradus/text/formats/tokenizer_settings.hpp>
#include <gradus/text/parts/codec.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::tokenizing {

inline std::size_t token_count_of(const tokenizer_document& document) {
  const std::size_t count = document.vocab().count;
  if (count > max_token_count) {
    fail(failure_code::limit_exceeded, "model.vocab has ", count, " tokens; the limit is ", max_token_count);
  }
  return count;
}

inline token_table read_numbered_tokens(const tokenizer_document& document) {
  token_table tokens(token_count_of(document));
  json_scanner scanner = document.scan(document.vocab(), "model.vocab must map tokens in UTF-8 to ids");
  std::string storage;
  scanner.for_each("{}", [&] {
    const std::string_view token = scanner.take_string(storage);
    scanner.take(':');
    const double id = scanner.take_number();
    if (id < 0 || id >= max_token_count || id != static_cast<token_id>(id)) {
      fail(failure_code::bad_format, "model.vocab: the id of \"", token, "\" is ", id,
           "; it must be a whole number from 0 to ", max_token_count - 1);
    }
    tokens.add(token, static_cast<token_id>(id));
  });
  return tokens;
}

/// A merge is written as "a b" or as ["a", "b"].
inline void read_merges(const tokenizer_document& document, merge_list_model& model) {
  json_scanner scanner = document.scan(document.merges(), "model.merges must list pairs of tokens");
  std::string left_storage, right_storage;
  scanner.for_each("[]", [&] {
    if (scanner.next_is('[')) {
      scanner.take('[');
      const std::string_view left = scanner.take_string(left_storage);
      scanner.take(',');
      model.add_merge(left, scanner.take_string(right_storage));
      scanner.take(']');
    } else if (const std::string_view both = scanner.take_string(left_storage); !both.starts_with("#version")) {
      const std::size_t space = both.find(' ');
      if (space == std::string_view::npos || space != both.rfind(' ')) scanner.reject();
      model.add_merge(both.substr(0, space), both.substr(space + 1));
    }
  });
}

inline merge_list_model read_merge_list_model(const json_field& model, const tokenizer_document& document) {
  if (!model["vocab"].is_object()) model["vocab"].reject("an object of tokens and their ids");
  if (!model["merges"].is_list()) model["merges"].reject("a list");
  if (model["dropout"].exists() && model["dropout"].number() != 0) model["dropout"].lack();
  for (const json_field& affix : {model["continuing_subword_prefix"], model["end_of_word_suffix"]}) {
    if (affix.exists() && !affix.text().empty()) affix.lack();
  }

  token_table tokens = read_numbered_tokens(document);
  merge_list_options options{.fuse_unknown = model["fuse_unk"].flag(),
                             .byte_fallback = model["byte_fallback"].flag(),
                             .ignore_merges = model["ignore_merges"].flag()};
  if (const json_field unknown = model["unk_token"]; unknown.exists() && !unknown.text().empty()) {
    options.unknown = tokens.find(unknown.text());
    if (options.unknown == no_token) unknown.reject("a token of the vocab");
  }

  merge_list_model result(std::move(tokens), std::min<std::size_t>(document.merges().count, max_token_count), options);
  read_merges(document, result);
  return result;
}

inline unigram_model read_unigram_model(const json_field& model, const tokenizer_document& document,
                                        number_rounding rounding) {
  if (!model["vocab"].is_list()) model["vocab"].reject("a list of tokens and their scores");
  token_table tokens(token_count_of(document));
  std::vector<double> scores;
  json_scanner scanner = document.scan(document.vocab(), "model.vocab must list pairs of a token in UTF-8 and a score");
  std::string storage;
  scanner.for_each("[]", [&] {
    scanner.take('[');
    tokens.add(scanner.take_string(storage), tokens.end_id());
    scanner.take(',');
    scores.push_back(scanner.take_number(rounding));
    scanner.take(']');
  });
  if (scores.empty()) scanner.reject();

  const token_id unknown = model["unk_id"].exists() ? model["unk_id"].count() : no_token;
  if (unknown >= tokens.end_id()) model["unk_id"].reject("an id of the vocab");
  return {std::move(tokens), std::move(scores), unknown, model["byte_fallback"].flag()};
}

/// Old files have no `type`, and are told apart by their members.
inline std::string_view model_type_of(const json_field& model) {
  if (model["type"].exists()) return model["type"].text();
  if (model["merges"].exists()) return "BPE";
  if (model["vocab"].is_list()) return "Unigram";
  if (!model["vocab"].exists()) model["vocab"].reject("the tokens of a BPE or Unigram model");
  return model["max_input_chars_per_word"].exists() ? "WordPiece" : "WordLevel";
}

inline word_model read_word_model(const json_field& model, const tokenizer_document& document,
                                  number_rounding rounding) {
  const std::string_view type = model_type_of(model);
  if (type == "BPE") return read_merge_list_model(model, document);
  if (type == "Unigram") return read_unigram_model(model, document, rounding);
  fail(failure_code::unsupported, "model.type is \"", type, "\", which gradus does not support");
}

inline std::vector<added_token> read_added_tokens(const json_field& list, const token_table& model_tokens) {
  std::vector<added_token> tokens;
  if (!list.exists()) return tokens;
  for (const json_field& entry : list.elements()) {
    added_token token = read_added_token(entry, entry["special"].flag());
    if (token.content.empty()) continue;
    token.id = model_tokens.find(token.content);
    if (token.id == no_token) token.id = entry["id"].count();
    tokens.push_back(std::move(token));
  }
  return tokens;
}

/// `truncation` and `padding` are not read: they record the last batch that the saving program made.
inline tokenizer_parts read_tokenizer_json(const tokenizer_document& document,
                                           number_rounding rounding = number_rounding::twice) {
  const json_field root(document.tree());
  word_model model = read_word_model(root["model"], document, rounding);

  std::vector<normalizer> normalizers;
  for (const json_field& step : root["normalizer"].steps("normalizers")) normalizers.push_back(read_normalizer(step));
  return {.added_tokens = read_added_tokens(root["added_tokens"], tokens_of(model)),
          .normalizers = std::move(normalizers),
          .pre_tokenizers = read_pre_tokenizers(root["pre_tokenizer"]),
          .model = std::move(model),
          .frame = read_post_processors(root["post_processor"]),
          .decoding = read_decoders(root["decoder"])};
}

}  // namespace gradus::detail::tokenizing
