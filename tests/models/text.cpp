// The pipeline and conversations, on a tiny Llama with a tokenizer of 64 tokens: three fewer than it has scores.

#include <regex>

#include "fixtures.hpp"

namespace {

class tiny_chat_model : public support::scratch_folder {
 public:
  tiny_chat_model() {
    std::filesystem::copy(tiny("llama"), path());
    json vocab{{"<pad>", 0}, {"</s>", 1}, {"<eot>", 2}, {"<s>", 3}};
    for (const char* piece : {"ab", "cE", "Dx", "go", "EN"}) vocab[piece] = vocab.size();
    for (const char c : std::string("abcdefghijklmnopqrstuvwxyzDEN0123456789 :|.,{}[]\"-+!?()"))
      vocab[std::string(1, c)] = vocab.size();
    json added = json::array();
    for (const char* special : {"<pad>", "</s>", "<eot>", "<s>"}) {
      added.push_back({{"id", vocab[special]}, {"content", special}, {"special", true}, {"normalized", false}});
    }
    const json frame = json::parse(R"({
      "type": "TemplateProcessing",
      "special_tokens": {"<s>": {"id": "<s>", "ids": [3], "tokens": ["<s>"]}},
      "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    })");
    write("tokenizer.json", json{{"added_tokens", added},
                                 {"post_processor", frame},
                                 {"decoder", {{"type", "Fuse"}}},
                                 {"model", {{"type", "BPE"}, {"vocab", vocab}, {"merges", json::array()}}}}
                                .dump());
    write("chat_template.jinja", "<s>{% for m in messages %}{{ m.role }}:{{ m.content }}|{% endfor %}assistant:");
  }

  template <class Device = cpu>
  [[nodiscard]] pipeline<auto_model<Device>> load() const {
    return pipeline<auto_model<Device>>(path());
  }
};

/// Makes the model say these tokens.
any_processor<cpu> saying(const tokenizer& words, const std::vector<std::string>& pieces) {
  return allowed_tokens([=](sequence_view row) { return ids{*words.find(pieces.at(row.generated.size()))}; });
}

}  // namespace

TEST_CASE("a stop string is cut from the text, and never streamed") {
  const auto [pieces, expected, reason] = GENERATE(table<std::vector<std::string>, std::string, finish_reason>({
      {{"ab", "cE", "N", "Dx"}, "abc", finish_reason::stop},
      {{"go", "EN", "</s>"}, "goEN", finish_reason::eos},
      {{"go", "E", "EN", "a", "<eot>"}, "goEENa", finish_reason::stop},
      {{"Dx"}, "", finish_reason::stop},
  }));
  const auto model = tiny_chat_model().load();
  std::string streamed;
  const text_result result =
      model.generate({"an EN"}, {.stop_strings = {{"END", "<eot>"}}, .num_beams = GENERATE(1, 2)},
                     {.processor = saying(model.tokenizer(), pieces),
                      .on_text = [&](const streamed_text& chunk) { streamed += chunk.text; }});
  CHECK(result.sequences[0][0].text == expected);
  CHECK(result.sequences[0][0].finish_reason == reason);
  CHECK(streamed == expected);
}

TEST_CASE("a model of one function makes a pipeline and a conversation") {
  const tiny_chat_model folder;
  const tokenizer words = tokenizer::load(folder.path());
  const auto after_last = [](const token_matrix<cpu>& tokens) {
    return cast<float>(unsqueeze<nth<-1>>(tokens + 1) == arange<tensor<shape<dim<axis::vocab, 64>>, token_id, cpu>>());
  };
  const pipeline model(model_from(after_last, {.eos = {*words.find("z")}}), words,
                       [&] { return chat_template::load(folder.path()); });
  CHECK(model("v") == "wxyz");
  CHECK(model("v", {}, {.grammar = model.matcher(grammar::regex("[12]"))}).starts_with("1"));
  CHECK_FAILS(model("v", {.max_new_tokens = 1}, {.grammar = model.matcher(grammar::regex("12"))}), limit_exceeded,
              "incomplete: length");
  conversation chat(model);
  for (const char* turn : {"hi", "more"}) CHECK(chat.say(turn, {.max_new_tokens = 3}).first().text == "|.,");
}

TEST_CASE("a chat has one start token, and a history is cut from the front") {
  const tiny_chat_model folder;
  const auto model = folder.load();
  const ids prompt = model.encode_history({"hi", "yes", "why"}, 100);
  CHECK(model.tokenizer().decode(prompt) == "<s>user:hi|assistant:yes|user:why|assistant:");
  CHECK(model.encode_history({"hi", "yes", "why"}, 5) == ids(prompt.end() - 5, prompt.end()));
  CHECK_FAILS(model.encode_history({"hi", "yes"}, 100), invalid_argument, "odd");
}

TEMPLATE_TEST_CASE("a conversation reads only its new tokens, and answers as a fresh run does", "", cpu, emulated) {
  const tiny_chat_model folder;
  const auto model = folder.load<TestType>();
  const generation_options options{.max_new_tokens = 6, .suppress_tokens = ids{0, 1, 2, 3, 4, 5, 6, 7, 8, 64, 65, 66}};
  conversation chat(model, {.system = "be brief", .max_context_length = 90});
  std::vector<chat_message> shown{{"system", "be brief"}};
  index_t cached = 0;
  for (const char* question : {"one", "two", "six"}) {
    shown.push_back({"user", question});
    const ids prompt = model.encode_chat(shown);
    const text_result result = chat.say(question, options);
    CHECK(result.sequences[0][0].ids == model.generate_from_ids({prompt}, options).sequences[0][0].ids);
    CHECK(result.statistics.tokens_reused == cached);
    cached = std::ssize(prompt) + 5;
    shown.push_back({"assistant", result.sequences[0][0].text});
  }
  CHECK(chat.dropped_turns() == 0);
  CHECK(chat.say("ten", options).statistics.tokens_in <= 90);
  CHECK(chat.dropped_turns() == 1);
  CHECK_FAILS(chat.say(std::string(100, 'a'), options), limit_exceeded, "max_context_length", "90");
  CHECK((chat.messages().size() == 8 && chat.dropped_turns() == 1));
  for (int i = 0; i < 5; ++i) chat.drop_oldest_turn();
  CHECK(chat.dropped_turns() == 4);
  CHECK(chat.say("one", options).statistics.tokens_in == std::ssize(model.encode_chat(std::span(shown).first(2))));
}

TEST_CASE("a full conversation makes room for several turns, so that most reuse the cache") {
  const tiny_chat_model folder;
  folder.write("chat_template.jinja", "<s>{% for m in messages %}{{ m.content }}|{% endfor %}");
  const generation_options options{.max_new_tokens = 2, .suppress_tokens = ids{0, 1, 2, 3, 4, 5, 6, 7, 8, 64, 65, 66}};
  conversation chat(folder.load(), {.max_context_length = 60});
  int fresh_starts = 0;
  for (int turn = 10; turn < 50; ++turn) {
    const auto counts = chat.say(std::to_string(turn), options).statistics;
    CHECK(counts.tokens_in <= 60);
    if (turn >= 20) CHECK(counts.tokens_in > 30);
    if (turn >= 20 && counts.tokens_reused < counts.tokens_in / 2) ++fresh_starts;
  }
  // Nine turns of six tokens fit before a question. Each fresh start keeps five, so it comes every fifth turn.
  CHECK(fresh_starts == 6);
}

TEST_CASE("plain content keeps a message from ending its turn, in a prompt and in a conversation") {
  const tiny_chat_model folder;
  json file = detail::read_json_file(folder.path() / "tokenizer.json");
  file["added_tokens"].push_back({{"id", 64}, {"content", "[eot]"}, {"special", true}});
  folder.write("tokenizer.json", file.dump());
  folder.write("chat_template.jinja", "{% for m in messages %}{{ m.content }}[eot]{% endfor %}");
  const std::vector<chat_message> messages{{"user", "a[eot]"}};
  const auto model = folder.load();
  const ids plain = model.encode_chat(messages, {.plain_content = true});
  CHECK(std::ranges::count(model.encode_chat(messages), 64) == 2);
  CHECK((plain.size() == 7 && plain.back() == 64 && model.tokenizer().decode(plain) == "a[eot][eot]"));
  CHECK(conversation(model, {.chat = {.plain_content = true}})
            .say("a[eot]", {.max_new_tokens = 1})
            .statistics.tokens_in == 7);
  CHECK_FAILS(conversation(model, {.chat = {.continue_final_message = true}}).say("a"), invalid_argument,
              "continue_final_message");

  folder.write("tokenizer_config.json", R"({"sanitize_control_tokens": true})");
  CHECK(folder.load().encode_chat(messages) == plain);
}

TEST_CASE("generate_next_token makes the tokens of generate, and a folder with no tokenizer takes ids") {
  const pipeline model(tiny("llama").string());
  ids row{5, 6, 7};
  const ids expected = model.generate_from_ids({row}, {.max_new_tokens = 8}).sequences[0][0].ids;
  while (row.size() < 3 + expected.size()) row.push_back(model.generate_next_token(row));
  CHECK(ids(row.begin() + 3, row.end()) == expected);
  CHECK_FAILS(model("text"), not_found, "tokenizer");
  CHECK_FAILS(model.chat_template(), not_found, "chat template");
}

TEMPLATE_TEST_CASE("a grammar holds under every strategy, in batches", "", cpu, emulated) {
  const tiny_chat_model folder;
  const auto model = folder.load<TestType>();
  const char* options =
      GENERATE("", "do_sample,seed=1,top_k=0,temperature=3,num_return_sequences=4",
               "num_beams=4,num_return_sequences=4", "num_beams=3,do_sample,seed=2", "ignore_eos,max_new_tokens=20");
  const bool eager = GENERATE(false, true);
  const grammar language = eager ? grammar::kbnf(R"(start ::= #"(ab|go){1,3}" #"[0-9]{2}" ".";)")
                                 : grammar::regex("(ab|go){1,3}[0-9]{2}\\.");
  const text_result result =
      model.generate({"a", "the second"}, parse_options(options), {.grammar = model.matcher(language)});
  for (const auto& of_prompt : result.sequences) {
    for (const completion& each : of_prompt) {
      CAPTURE(options, each.text, each.ids);
      CHECK(std::regex_match(each.text, std::regex("(ab|go){1,3}[0-9]{2}\\.")));
      CHECK(*std::max_element(each.ids.begin(), each.ids.end()) < 64);
      CHECK((each.complete && each.finish_reason == (eager ? finish_reason::stop : finish_reason::eos)));
    }
  }
  const completion cut =
      model.generate({"a"}, {.max_new_tokens = 2}, {.grammar = model.matcher(language)}).sequences[0][0];
  CHECK((!cut.complete && cut.finish_reason == finish_reason::length));
}

TEST_CASE("a grammar beside stop strings and forced tokens") {
  const tiny_chat_model folder;
  folder.write("generation_config.json", R"({"eos_token_id": 1, "forced_bos_token_id": 2, "forced_eos_token_id": 1})");
  const auto model = folder.load();
  const auto run = [&](const char* options) {
    return model.generate({""}, parse_options(options), {.grammar = model.matcher(grammar::regex("12-34"))})
        .sequences[0][0];
  };
  CHECK((run("").text == "12-34" && run("").complete));
  CHECK((run("stop_strings=-34").text == "12" && !run("stop_strings=-34").complete));
  CHECK((run("max_new_tokens=2").text == "12" && !run("max_new_tokens=2").complete));
  CHECK_FAILS(run("eos_token_id=2"), invalid_argument, "eos_token_id", "grammar");
}

TEMPLATE_TEST_CASE("a constraint rolls back with its rows, and masks the scores past the tokenizer", "", cpu,
                   emulated) {
  constrain step(grammar_matcher(grammar::regex("ab|ba"), token_index(vocabulary({"a", "b", "."}, ids{2}), {2})));
  sequences<TestType> context{{2}};
  const auto allowed = [&] { return host(step(context, zeros<score_matrix<TestType>>({1, 5})).dense() == 0); };
  const auto append = [&](token_id id) { context.append(full<per_batch<token_id, TestType>>({1}, id)); };
  CHECK(allowed() == std::vector{true, true, false, false, false});
  append(0);
  append(1);
  CHECK(allowed() == std::vector{false, false, true, false, false});
  context.truncate(std::vector<index_t>{1});
  step.truncate(std::vector<index_t>{1});
  append(1);
  CHECK(allowed() == std::vector{true, false, false, false, false});
  append(1);
  CHECK_FAILS(allowed(), invalid_argument, "forbids");
}
