#include <gradus/input.hpp>

#include "formats.hpp"
#include "scripted.hpp"
#include "support/catch.hpp"

namespace conversation_tests {

using namespace gradus;
using json = nlohmann::ordered_json;
using scripted::script;

const tokenizer words = scripted::tokenizer_with({"<think>", "<tool_call>", "</tool_call>"});
const std::string two_calls = R"(<tool_call>{"name": "f", "arguments": {"x": 1}}</tool_call>)"
                              R"(<tool_call>{"name": "fg", "arguments": {}}</tool_call>)";

struct fixture {
  explicit fixture(const std::string& source = read_text_file(GRADUS_TESTS_DIR "/server/tools.jinja"),
                   conversation_options options = {})
      : chat(scripted::pipeline_with(chat_template(source), words), {.tools = formats::tools}, std::move(options)) {
    hooks.processor |=
        per_row([this](sequence_view row, std::span<float> /*scores*/) { prompt = words.decode(row.prompt); });
  }

  chat_reply say(const std::string& text, index_t most = 500) {
    return chat.say(script(text), {.max_new_tokens = most}, hooks);
  }
  [[nodiscard]] bool prompt_has(std::string_view text) const { return prompt.find(text) != std::string::npos; }

  decltype(tool_conversation(scripted::pipeline_with(chat_template(""), words), {})) chat;
  text_hooks<> hooks{.processor = scripted::follower(words)};
  std::string prompt;
};

TEST_CASE("a conversation calls tools, takes their results, and goes on from a restored history") {
  fixture first;
  std::string streamed;
  first.chat.on_part = [&](const reply_part& part) { streamed += part.text; };
  const chat_reply asked = first.say("<think>Hm</think>" + two_calls);
  REQUIRE(asked.tool_calls.size() == 2);
  CHECK((asked.reasoning == "Hm" && asked.content.empty() && asked.complete &&
         asked.tool_calls[0].id != asked.tool_calls[1].id));
  CHECK(streamed == R"(Hmf{"x": 1}fg{})");
  CHECK_FAILS(first.chat.give_results({"one"}), invalid_argument, "1 results", "2 calls");

  fixture second;
  second.chat.restore(json::parse(first.chat.messages().dump()));
  CHECK(second.chat.give_results({"one", script("Done")}, {}, second.hooks).content == "Done");
  CHECK(second.prompt_has("assistant\n" + two_calls));
  CHECK(second.prompt_has("result is one"));
  CHECK(second.chat.messages().size() == 5);
  CHECK(second.chat.messages()[3]["tool_call_id"] == asked.tool_calls[1].id);
  CHECK_FAILS(second.chat.restore(json::parse(R"([{"content": "x"}])")), invalid_argument, "messages[0]");
}

TEST_CASE("a template that takes only contents is given past calls in its own format") {
  fixture granite(
      "{{ tools | tojson }} Say <|tool_call|>.{% for m in messages %}{{ m.role + ':' + m.content }}{% endfor %}");
  REQUIRE(granite.say(R"(<|tool_call|>[ {"name":"f","arguments":{"x":1}} ])").tool_calls.size() == 1);
  granite.chat.give_results({script("")}, {}, granite.hooks);
  CHECK(granite.prompt_has(R"(assistant:<|tool_call|>[{"name": "f", "arguments": {"x":1}}]tool:)"));
}

TEST_CASE("a call that was cut off is not kept") {
  fixture cut;
  const chat_reply half = cut.say(two_calls, 30);
  CHECK((half.tool_calls.empty() && !half.complete && half.finish_reason == finish_reason::length));
  CHECK(cut.say("Next").content == "Next");
}

TEST_CASE("whole turns are left out of a prompt that is too long") {
  fixture short_chat("{% for m in messages %}{{ m.content }};{% endfor %}", {.system = "S", .max_context_length = 24});
  short_chat.chat.rules.tools = {};
  for (const char* text : {"aaa", "bbb", "ccc"}) short_chat.say(text);
  CHECK(short_chat.prompt == "S;" + script("bbb") + ";bbb;" + script("ccc") + ";");
  CHECK_FAILS(short_chat.say(std::string(30, 'd')), limit_exceeded, "max_context_length");
  CHECK(short_chat.chat.messages().size() == 6);
}

TEST_CASE("a thinking budget ends the reasoning, and only that") {
  fixture thinker;
  const auto reply_with = [&](index_t budget, const std::string& text) -> reply {
    thinker.chat.rules.thinking_budget = budget;
    return thinker.say(text);
  };
  CHECK(reply_with(3, "<think>abcdef</think>Yes") == reply{"abc", "Yes"});
  CHECK(reply_with(0, "<think>abcdef</think>Yes") == reply{"", "Yes"});
  CHECK(reply_with(10, "<think>ab</think>Yes, at length") == reply{"ab", "Yes, at length"});
  CHECK(reply_with(4, "<think>ab</think>Yes") == reply{"ab", "Yes"});
  CHECK(reply_with(2, "Yes, at length") == reply{"", "Yes, at length"});
  CHECK(reply_with(4, "<think>a" + two_calls).tool_calls.size() == 2);
}

TEST_CASE("a plain conversation goes on from a restored history") {
  conversation chat(scripted::pipeline_with(chat_template("{{ messages[1].content }}"), words));
  chat.restore({{"user", "?"}, {"assistant", script("Again")}});
  CHECK(chat.say("?", {}, {.processor = scripted::follower(words)}).first().text == "Again");
  CHECK_FAILS(chat.restore({{"user", "?"}}), invalid_argument, "even");
}

TEST_CASE("forced text saves calls of the model, and changes no token") {
  std::vector<std::string> pieces{"<pad>", "</s>", "<eot>", "<s>"};
  const std::string characters = "abcdefghijklmnopqrstuvwxyz0123456789 :|.,{}[]\"-+!?()ABCDEFGHIJ\n";
  for (const char c : characters) pieces.emplace_back(1, c);
  const tokenizer letters(vocabulary(pieces, std::vector{0, 1, 2, 3}), [&](std::string_view text, encode_options) {
    std::vector<token_id> ids;
    for (const char c : text) ids.push_back(static_cast<token_id>(4 + characters.find(c)));
    return ids;
  });
  const pipeline model(auto_model<>::load(GRADUS_TESTS_DIR "/parity/checkpoints/llama"), letters);
  const char* schema =
      R"({"properties": {"temperature": {"enum": ["freezing", "warm"]}, "raining": {"type": "boolean"}},
                           "type": "object", "required": ["temperature", "raining"]})";
  for (const std::size_t blanks : {0, 2}) {
    const grammar_matcher held =
        model.matcher(grammar::json_schema(schema, {.max_whitespace = blanks, .strict_schema = true}));
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const generation_options options{.do_sample = true, .seed = seed};
      const text_result plain = model.generate({"a"}, options, {.grammar = held});
      const text_result drafted =
          model.generate({"a"}, options, {.grammar = held, .draft = forced_text(held, letters)});
      CHECK(drafted.first().ids == plain.first().ids);
      CHECK(drafted.first().logprobs == plain.first().logprobs);
      // With no blanks there are two choices, and then the end.
      CHECK(drafted.statistics.iterations <= (blanks == 0 ? 3 : plain.statistics.iterations / 2));
    }
  }
}

}  // namespace conversation_tests
