// The commands that generate nothing.

#include <chrono>

#include "settings.hpp"
#include "setup.hpp"

namespace cli {
namespace {

class stopwatch {
 public:
  /// The microseconds since the last lap.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::micro>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// A text in the longest tokens that fit, or nothing if the vocabulary lacks one of its bytes.
std::optional<token_list> spell(const gradus::vocabulary& pieces, std::string_view text) {
  token_list ids;
  while (!text.empty()) {
    gradus::token_id longest = -1;
    for (gradus::token_id id = 0; std::cmp_less(id, pieces.size()); ++id) {
      if (pieces[id].size() > pieces[longest].size() && !pieces.is_special(id) && text.starts_with(pieces[id]))
        longest = id;
    }
    if (longest < 0) return std::nullopt;
    ids.push_back(longest);
    text.remove_prefix(pieces[longest].size());
  }
  return ids;
}

/// Tokens whose bytes are exactly the text. A tokenizer may put a space before a text, or normalise it; its own tokens
/// are kept from the back for as long as they are true to the text.
std::optional<token_list> exact_tokens(const gradus::tokenizer& tokenizer, std::string_view text,
                                       bool parse_special_tokens) {
  const token_list ids =
      tokenizer.encode(text, {.add_special_tokens = false, .parse_special_tokens = parse_special_tokens});
  const gradus::vocabulary& pieces = tokenizer.vocabulary();
  auto kept = ids.end();
  for (; kept != ids.begin() && text.ends_with(pieces[kept[-1]]); --kept) text.remove_suffix(pieces[kept[-1]].size());
  std::optional<token_list> result = spell(pieces, text);
  if (result) result->insert(result->end(), kept, ids.end());
  return result;
}

/// What `tokenize` and `match` need of a model: of a folder, not its weights.
struct text_parts {
  gradus::tokenizer tokenizer;
  std::function<std::optional<gradus::chat_template>()> read_template;
};

text_parts load_text_parts(const arguments& given) {
  if (is_gguf(given.model)) {
    const std::shared_ptr<const engine> model = load(given, {});
    return {model->tokenizer(), [model] { return model->chat_template(); }};
  }
  const std::filesystem::path folder = fetch(given.model, given.revision, false);
  return {gradus::tokenizer::load(folder), [folder] { return gradus::chat_template::load(folder); }};
}

}  // namespace

exit_status score(const arguments& given) {
  const gradus::thread_count threads(given.threads);
  const gradus::generation_options options = gradus::parse_options(given.options);
  const std::unique_ptr<engine> model = load(given, options);
  static_cast<void>(model->score({}, {}, options));  // Wrong options fail the run, not each line.
  gradus::generation_statistics statistics;
  const record_keys keys{
      .subjects = {"prompt"}, .settings = {"continuation"}, .results = {"logprobs", "perplexity", "top_logprobs"}};
  const exit_status status = answer_records(given, keys, [&](const json& request) {
    const auto tokens = [&](const std::string& key) {
      if (!request[one_of(request, {key})].is_string()) return ids_of(request, key);
      const std::string text = text_of(request, key);
      const token_list own = model->tokenizer().encode(text, {.add_special_tokens = key == "prompt"});
      return key == "prompt" || model->has_encoder() ? own : exact_tokens(model->tokenizer(), text, true).value_or(own);
    };
    const token_list prompt = tokens("prompt");
    const token_list continuation = tokens("continuation");
    stopwatch watch;
    const gradus::continuation_score result = model->score({prompt}, {continuation}, options).front();
    const double seconds = watch.lap() / 1e6;
    add(statistics, {.time_to_first_token = seconds,
                     .duration = seconds,
                     .iterations = 1,
                     .tokens_in = std::ssize(prompt),
                     .tokens_out = std::ssize(continuation)});
    json line{{"logprobs", result.logprobs}, {"perplexity", result.perplexity}};
    if (!result.top_logprobs.empty()) line["top_logprobs"] = top_logprobs_json(result.top_logprobs);
    return line;
  });
  if (given.stats) report(statistics);
  return status;
}

exit_status tokenize(const arguments& given) {
  const text_parts parts = load_text_parts(given);
  const gradus::tokenizer& tokenizer = parts.tokenizer;
  std::optional<gradus::chat_template> format;
  const record_keys keys{.subjects = {"text", "messages"},
                         .settings = {"tools", "variables", "continue_final_message"},
                         .results = {"ids"}};
  return answer_records(given, keys, [&](const json& request) {
    const bool is_chat = one_of(request, {"text", "messages"}) == "messages";
    if (!is_chat) refuse_chat_settings(request, "give messages");
    if (is_chat && !format) format = parts.read_template();
    if (is_chat && !format) throw std::runtime_error("the model has no chat template");
    const token_list ids =
        is_chat ? encode_messages(tokenizer, *format, request, given) : tokenizer.encode(text_of(request, "text"));
    return json{{"ids", ids}, {"text", tokenizer.decode(ids)}};
  });
}

exit_status match(const arguments& given) {
  const gradus::tokenizer tokenizer = load_text_parts(given).tokenizer;
  const gradus::token_index index(tokenizer.vocabulary());
  const record_keys keys{.subjects = {"texts"},
                         .settings = {"json_schema", "kbnf", "gbnf", "regex"},
                         .results = {"accepted", "first_mask_us", "mask_us"}};
  return answer_records(given, keys, [&](const json& request) {
    const std::optional<grammar_source> source = grammar_source_of(request);
    if (!source) throw std::runtime_error("one of json_schema, kbnf, gbnf and regex is needed");
    const json texts = structure_of(request, "texts");
    if (!texts.is_array() ||
        !std::all_of(texts.begin(), texts.end(), [](const json& text) { return text.is_string(); })) {
      throw std::runtime_error("texts must be a list of strings");
    }

    std::vector<std::uint32_t> bits((tokenizer.vocabulary().size() + 31) / 32);
    stopwatch watch;
    const gradus::grammar_matcher start(compile(*source, given.strict_schema.value_or(false)), index);
    start.mask().write(bits);
    json results{{"accepted", json::array()}, {"first_mask_us", watch.lap()}, {"mask_us", json::array()}};
    for (const json& text : texts) {
      gradus::grammar_matcher matcher = start;
      const std::optional<token_list> ids = exact_tokens(tokenizer, text.get<std::string>(), false);
      bool allowed = ids.has_value();
      for (const gradus::token_id id : ids.value_or(token_list{})) {
        watch.lap();
        matcher.mask().write(bits);
        allowed = (bits[id / 32] >> (id % 32) & 1U) != 0 && is_accepted(matcher.accept(id));
        results["mask_us"].push_back(watch.lap());
        if (!allowed) break;
      }
      results["accepted"].push_back(allowed && matcher.is_complete());
    }
    return results;
  });
}

}  // namespace cli
