#pragma once

// From the arguments to a model, a grammar and options.

#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>

#include "arguments.hpp"
#include "engine.hpp"
#include "lines.hpp"

namespace cli {

inline std::filesystem::path fetch(const arguments& given, bool with_weights) {
  return gradus::hub::resolve(
      given.model, {.revision = given.revision, .weights = with_weights, .on_progress = gradus::hub::progress_bar()});
}

inline std::unique_ptr<engine> load(const arguments& given) {
  using gradus::weight_format;
  const std::map<std::string, weight_format> formats{{"stored", weight_format::stored},
                                                     {"f32", weight_format::f32},
                                                     {"f16", weight_format::f16},
                                                     {"bf16", weight_format::bf16}};
  if (given.device == "cuda") throw std::runtime_error("--device cuda: this program was built without a GPU back end");
  const auto load_on = given.device == "cpu" ? load_engine<gradus::cpu> : load_engine<gradus::emulated>;
  return load_on(fetch(given, true), {.weights = formats.at(given.weights)});
}

inline gradus::grammar compile(const std::string& language, const std::string& text) {
  if (language == "kbnf") return gradus::grammar::kbnf(text);
  if (language == "gbnf") return gradus::grammar::gbnf(text);
  return language == "regex" ? gradus::grammar::regex(text) : gradus::grammar::json_schema(text);
}

inline std::optional<gradus::grammar> grammar_of(const arguments& given) {
  if (given.regex) return compile("regex", *given.regex);
  const auto& path = given.kbnf ? given.kbnf : given.gbnf ? given.gbnf : given.json_schema;
  if (!path) return std::nullopt;
  std::ifstream file(*path, std::ios::binary);
  if (!file || std::filesystem::is_directory(*path)) throw std::runtime_error(*path + ": cannot be read");
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return compile(given.kbnf ? "kbnf" : given.gbnf ? "gbnf" : "json_schema", text.str());
  } catch (const gradus::failure& error) {
    throw std::runtime_error(*path + ": " + error.what());
  }
}

inline token_list ids_of(const json& request, const std::string& key) {
  const json& ids = request[one_of(request, {key})];
  const auto is_id = [](const json& id) {
    return id.is_number_unsigned() && id <= std::numeric_limits<gradus::token_id>::max();
  };
  if (!ids.is_array() || !std::all_of(ids.begin(), ids.end(), is_id))
    throw std::runtime_error(key + " must be a list of token ids");
  return ids.get<token_list>();
}

inline token_list encode_messages(const gradus::tokenizer& tokenizer, const gradus::chat_template& format,
                                  const json& messages) {
  return tokenizer.encode(format.render(messages), {.add_special_tokens = false});
}

/// The statistics of calls that ran one after another.
inline void add(gradus::generation_statistics& total, const gradus::generation_statistics& call) {
  if (total.iterations == 0) total.time_to_first_token = call.time_to_first_token;
  total.duration += call.duration;
  total.iterations += call.iterations;
  total.tokens_in += call.tokens_in;
  total.tokens_reused += call.tokens_reused;
  total.tokens_out += call.tokens_out;
}

inline void report(const gradus::generation_statistics& statistics) {
  std::cerr << std::fixed << std::setprecision(3) << "time to first token " << statistics.time_to_first_token
            << " s, duration " << statistics.duration << " s, iterations " << statistics.iterations << ", tokens in "
            << statistics.tokens_in << " (" << statistics.tokens_reused << " cached), tokens out "
            << statistics.tokens_out << ", " << std::setprecision(1) << statistics.tokens_per_second() << " tokens/s\n";
}

}  // namespace cli
