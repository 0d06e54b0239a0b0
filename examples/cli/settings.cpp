#include "settings.hpp"

#include <algorithm>
#include <stdexcept>

#include "console.hpp"

namespace cli {
namespace {

/// As `parse_options` reads it. Data frames write a whole number as 2.0, and forms write every number as a string.
std::string option_text(const std::string& name, const json& value) {
  if (name.find_first_of(",=") != std::string::npos) throw std::runtime_error("unknown option '" + name + "'");
  if (value.is_object()) throw std::runtime_error(name + ": an option's value cannot be an object");
  std::string text = value.dump();
  if (value.is_number_float() && text.ends_with(".0")) text.resize(text.size() - 2);
  if (value.is_string() && name != "stop_strings" && name != "dry_sequence_breakers" &&
      json::accept(value.get<std::string>()))
    text = value;
  return name + '=' + text;
}

}  // namespace

gradus::generation_options options_of(const json& request) {
  if (!request.contains("options")) return {};
  if (request["options"].is_string()) {
    const std::string text = text_of(request, "options");
    if (!trimmed(text).starts_with('{')) return gradus::parse_options(text);
  }
  const json members = structure_of(request, "options");
  if (!members.is_object()) throw std::runtime_error("options must be an object, or a string as --options takes it");
  std::string text;
  for (const auto& [name, value] : members.items()) {
    if (!value.is_null()) text += option_text(name, value) + ',';
  }
  return gradus::parse_options(text);
}

gradus::generation_options seeded_options(const gradus::generation_options& own, const gradus::generation_options& run,
                                          std::uint64_t drawn_seed, std::size_t index) {
  const bool is_distinct = own.distinct_seeds.value_or(!own.seed && run.distinct_seeds.value_or(!run.seed));
  gradus::generation_options options = laid_over(own, run);
  options.seed = options.seed.value_or(drawn_seed) + (is_distinct ? index : 0);
  options.distinct_seeds.reset();
  return options;
}

std::string options_to_repeat(const arguments& given, std::uint64_t drawn_seed) {
  const bool has_chosen = gradus::parse_options(given.options).distinct_seeds.has_value();
  return "seed=" + std::to_string(drawn_seed) + (has_chosen ? "" : ",distinct_seeds");
}

gradus::chat_options chat_options_of(const json& request) {
  gradus::chat_options options;
  if (request.contains("variables")) {
    options.variables = structure_of(request, "variables");
    if (!options.variables.is_object()) throw std::runtime_error("variables must be an object");
  }
  if (request.contains("tools")) {
    if (options.variables.contains("tools")) throw std::runtime_error("tools is given twice: also in variables");
    options.variables["tools"] = structure_of(request, "tools");
    if (!options.variables["tools"].is_array()) throw std::runtime_error("tools must be a list");
  }
  if (request.contains("continue_final_message")) {
    const json value = structure_of(request, "continue_final_message");
    if (!value.is_boolean()) throw std::runtime_error("continue_final_message must be true or false");
    options.continue_final_message = value;
  }
  return options;
}

token_list encode_messages(const gradus::tokenizer& tokenizer, const gradus::chat_template& format, const json& request,
                           const arguments& given) {
  gradus::chat_options options = chat_options_of(request);
  options.plain_content = given.plain_content.value_or(false);
  return format.encode(tokenizer, structure_of(request, "messages"), options);
}

void refuse_chat_settings(const json& request, const std::string& remedy) {
  const gradus::chat_options options = chat_options_of(request);
  if (options.continue_final_message)
    throw std::runtime_error("continue_final_message has no effect without a chat template; " + remedy);
  const json& variables = options.variables;
  const auto idle = std::find_if(variables.begin(), variables.end(), [](const json& each) { return !each.empty(); });
  if (idle != variables.end())
    throw std::runtime_error(idle.key() + " has no effect without a chat template; " + remedy);
}

std::optional<grammar_source> grammar_source_of(const json& request) {
  const std::initializer_list<std::string> languages{"json_schema", "kbnf", "gbnf", "regex"};
  if (std::none_of(languages.begin(), languages.end(), [&](const std::string& key) { return request.contains(key); }))
    return std::nullopt;
  const std::string language = one_of(request, languages);
  const bool is_inline = language == "json_schema" && !request[language].is_string();
  return grammar_source{language, is_inline ? request[language].dump() : text_of(request, language)};
}

gradus::grammar compile(const grammar_source& source, bool is_strict) {
  const auto& [language, text] = source;
  if (language == "kbnf") return gradus::grammar::kbnf(text);
  if (language == "gbnf") return gradus::grammar::gbnf(text);
  if (language == "regex") return gradus::grammar::regex(text);
  const gradus::grammar schema = gradus::grammar::json_schema(text, {.strict_schema = is_strict});
  for (const std::string& warning : schema.warnings()) write_note(complaint("warning: " + warning));
  return schema;
}

std::optional<gradus::grammar> grammar_of(const arguments& given) {
  const bool is_strict = given.strict_schema.value_or(false);
  if (is_strict && !given.json_schema && !given.input)
    throw std::runtime_error("--strict-schema has no effect without --json-schema");
  if (given.regex) return compile({"regex", *given.regex}, is_strict);
  const auto& path = given.kbnf ? given.kbnf : given.gbnf ? given.gbnf : given.json_schema;
  if (!path) return std::nullopt;
  const std::string text = gradus::read_text_file(*path);
  try {
    return compile({given.kbnf ? "kbnf" : given.gbnf ? "gbnf" : "json_schema", text}, is_strict);
  } catch (const gradus::failure& error) {
    throw std::runtime_error(*path + ": " + error.what());
  }
}

}  // namespace cli
