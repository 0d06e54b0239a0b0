// Grammars in a pipeline: what they see of a tokenizer, and how they meet the options.

#include <random>
#include <regex>

#include "fixtures.hpp"
#include "support/models.hpp"

namespace {

/// A regular expression for just this text.
std::string literally(const std::string& text) {
  return std::regex_replace(text, std::regex(R"([\\.+*?()|\[\]{}^$])"), R"(\$&)");
}

/// A tiny model with 64 tokens, many of which start a word. One of them is the mark alone.
class marked_model : public support::scratch_folder {
 public:
  marked_model(const std::string& family, const std::string& decoder) {
    std::filesystem::copy(tiny(family), path());
    json vocab{{"<pad>", 0}, {"</s>", 1}, {"<eot>", 2}, {"<s>", 3}, {"▁", 4}};
    for (const char c : std::string("abcdefghijklmnopqrstuvwxyz[]\"")) {
      vocab[std::string(1, c)] = vocab.size();
      vocab[std::string("▁") + c] = vocab.size();
    }
    vocab["é"] = vocab.size();
    json added = json::array();
    for (const char* special : {"<pad>", "</s>", "<eot>", "<s>"}) {
      added.push_back({{"id", vocab[special]}, {"content", special}, {"special", true}, {"normalized", false}});
    }
    write("tokenizer.json", json{{"added_tokens", added},
                                 {"decoder", json::parse(decoder)},
                                 {"model", {{"type", "BPE"}, {"vocab", vocab}, {"merges", json::array()}}}}
                                .dump());
  }
};

constexpr const char* metaspace_decoder = R"({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"})";
constexpr const char* stripping_decoder = R"({"type": "Sequence", "decoders": [
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}, {"type": "ByteFallback"}, {"type": "Fuse"},
    {"type": "Strip", "content": " ", "start": 1, "stop": 0}]})";

/// Whether each prompt's text is the same under a grammar that takes it and some near misses. Gives how many were
/// tried.
int check_unchanged(const pipeline<>& model, const std::vector<ids>& prompts, const generation_options& options) {
  const text_result plain = model.generate_from_ids(prompts, options);
  int tried = 0;
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    const completion& wanted = plain.sequences[i][0];
    // A grammar rightly forbids half a character, and a special token within the text.
    const auto is_special = [&](token_id id) { return model.tokenizer().vocabulary().is_special(id); };
    const bool has_start_mark = model.model().default_options().forced_bos_token_id.has_value();
    const auto end = wanted.ids.end() - (wanted.finish_reason == finish_reason::eos ? 1 : 0);
    if (std::any_of(wanted.ids.begin() + (has_start_mark ? 1 : 0), end, is_special)) continue;
    if (wanted.text.find("\uFFFD") != std::string::npos) continue;

    const std::string text = literally(wanted.text);
    const grammar language = grammar::regex(detail::concat(text, "|[a-z]", text, '|', text, " [a-z]+|no"));
    const completion held =
        model.generate_from_ids({prompts[i]}, options, {.grammar = model.matcher(language)}).first();
    CAPTURE(prompts[i], wanted.text);
    CHECK((held.ids == wanted.ids && held.text == wanted.text && held.complete));
    ++tried;
  }
  return tried;
}

}  // namespace

TEST_CASE("a grammar sees the first token as decoding gives it, in each row of a batch") {
  const std::string family = GENERATE("llama", "t5");
  const std::string decoder = GENERATE(as<std::string>{}, metaspace_decoder, stripping_decoder, "null");
  const marked_model folder(family, decoder);
  const pipeline model(folder.path());
  const tokenizer& words = model.tokenizer();
  for (token_id first = 4; first < 64; first += first < 8 ? 1 : 11) {
    const auto script = allowed_tokens([first](sequence_view row) { return ids{row.generated.empty() ? first : 6}; });
    const std::vector<ids> prompts{{3}, {3, 5}, {3, 2}};
    const text_result plain = model.generate_from_ids(prompts, {.max_new_tokens = 2}, {.processor = script});
    CHECK(plain.first().text == words.decode(ids{first, 6}));
    for (std::size_t i = 0; i < prompts.size(); ++i) {
      const std::string& text = plain.sequences[i][0].text;
      const text_hooks<> hooks{.processor = script, .grammar = model.matcher(grammar::regex(literally(text)))};
      const completion held = model.generate_from_ids({prompts[i]}, {.max_new_tokens = 2}, hooks).first();
      CHECK((held.text == text && held.complete));
    }
  }
  if (decoder == "null") return;  // No text of it starts with a space.
  const text_result mixed = model.generate_from_ids({{3, 5}, {3}}, {.num_beams = GENERATE(1, 3)},
                                                    {.grammar = model.matcher(grammar::regex(" a b"))});
  for (const auto& of_prompt : mixed.sequences) CHECK((of_prompt[0].text == " a b" && of_prompt[0].complete));
}

TEST_CASE("a grammar that the greedy text matches leaves it unchanged", "[published]") {
  const std::string name =
      GENERATE("google-t5/t5-small", "google/flan-t5-small", "facebook/bart-large-cnn", "openai-community/gpt2",
               "HuggingFaceTB/SmolLM2-135M-Instruct", "EleutherAI/pythia-160m");
  const auto folder = support::real_model(name);
  if (!folder) return;
  const pipeline model(folder->string());
  const std::vector<std::string> tasks{"translate English to German: ", "summarize: ", "Question: ", ""};
  const std::vector<std::string> subjects{"The shop", "A doctor", "My 3 cats", "Zoë", "The old bridge in Paris"};
  const std::vector<std::string> rests{" is open.", " was not here", " said \"no\",", " left at 9:30 and"};
  std::mt19937 random(17);
  std::vector<ids> prompts;
  for (int i = 0; i < 6; ++i) {
    std::string prompt;
    for (const auto* among : {&tasks, &subjects, &rests}) prompt += (*among)[random() % among->size()];
    prompts.push_back(model.tokenizer().encode(prompt));
  }
  CAPTURE(name);
  CHECK(check_unchanged(model, prompts, {.max_new_tokens = 6, .num_beams = 1}) >= 4);
}

TEST_CASE("T5 keeps its label under a grammar, and names the byte that it lacks", "[published]") {
  const auto folder = support::real_model("google-t5/t5-small");
  if (!folder) return;
  const pipeline model(folder->string());
  const auto answer = [&](const grammar& language) {
    return model("mnli hypothesis: The shop is open. premise: The shop is closed.", {},
                 {.grammar = model.matcher(language)});
  };
  CHECK(answer(grammar::regex("entailment|neutral|contradiction")) == "contradiction");
  CHECK_FAILS(answer(grammar::json_schema(R"({"type": "object"})")), unsupported, "no token holds", "`{`");
}

TEST_CASE("a text that no token can go on with is an error that names the byte") {
  const marked_model folder("llama", metaspace_decoder);
  const pipeline model(folder.path());
  const auto after_first = allowed_tokens([](sequence_view row) { return ids{row.prompt.back() == 5 ? 5 : 7, 1, 2}; });
  const text_hooks<> hooks{.processor = after_first, .grammar = model.matcher(grammar::regex("a\\{|b"))};
  CHECK_FAILS(model.generate_from_ids({{7}, {5}}, {}, hooks), invalid_scores, "after 1 tokens", "the byte `{`");
  const generation_hooks<> own{.processor = after_first | constrain(*hooks.grammar)};
  CHECK_FAILS(generate(model.model(), sequences<cpu>{{7}, {5}}, {}, own), invalid_scores, "the byte `{`");
  // A beam that is stuck only drops out.
  CHECK(model.generate_from_ids({{5}}, {.num_beams = 3}, {.grammar = hooks.grammar}).first().text == "b");
  CHECK_FAILS(model.generate_from_ids({{5}}, {}, {.grammar = model.matcher(grammar::regex("[a-z ]*\n"))}), unsupported,
              "the byte 0x0A");
}

TEST_CASE("a minimum length gives way to a grammar that has no more to say") {
  const marked_model folder(GENERATE("llama", "t5"), metaspace_decoder);
  const pipeline model(folder.path());
  const std::string options =
      GENERATE("min_new_tokens=10", "min_length=20", "min_new_tokens=10,num_beams=3",
               "min_new_tokens=10,do_sample,seed=1", "min_new_tokens=10,ignore_eos,max_new_tokens=12");
  const auto answer = [&](const std::string& pattern, const std::string& more = "") {
    const text_hooks<> hooks{.grammar = model.matcher(grammar::regex(pattern))};
    const completion result = model.generate_from_ids({{5}}, parse_options(options + more), hooks).first();
    CHECK((result.complete && result.finish_reason == finish_reason::eos));
    return result.text;
  };
  CAPTURE(options);
  CHECK(std::regex_match(answer("yes|no"), std::regex("yes|no")));
  CHECK(answer("a{1,5}") == "aaaaa");
  CHECK(answer("bc*", ",suppress_tokens=[9]") == "b");
}
