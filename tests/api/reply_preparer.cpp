// API that is new in 0.2.0.

#include <gradus/replies.hpp>
#include <gradus/serving.hpp>

#include "server/scripted.hpp"
#include "support/catch.hpp"

namespace api_0_2::preparing {

using namespace gradus;
using json = nlohmann::ordered_json;

TEST_CASE("0.2: a reply is prepared for a backend") {
  const tokenizer words = scripted::tokenizer_with({"<tool_call>", "</tool_call>"});
  const auto speaker = scripted::pipeline_with(
      chat_template("{{ tools | tojson }} Say <tool_call>{\"name\": ...}</tool_call>. {{ messages[0].content }}"),
      words);
  const single_worker_backend backend(speaker.model());
  const reply_preparer preparer(speaker);
  const reply_options rules{.tools = json::parse(R"([{"type": "function", "function": {"name": "f"}}])"),
                            .tool_choice = tool_choice::required};
  const std::string wish = scripted::script(R"(No.<tool_call>{"name": "xf", "arguments": {}}</tool_call>)");

  const std::vector<token_id> prompt =
      preparer.encode(json::array({{{"role", "user"}, {"content", wish}}}), rules, {.plain_content = false});
  CHECK(words.decode(prompt).starts_with(R"([{"type": "function", "function": {"name": "f"}}])"));
  const reply_options hidden{.tools = rules.tools, .tool_choice = tool_choice::none};
  const json greeting = json::array({{{"role", "user"}, {"content", "Hello."}}});
  CHECK(words.decode(preparer.encode(greeting, hidden)).find("function") == std::string::npos);
  text_hooks<> hooks{.processor = scripted::follower(words)};
  reply_reader reader = preparer.prepare(prompt, rules, hooks);
  reader.push(speaker.submit(backend, prompt, {}, hooks).get().first().text);
  reader.finish();
  CHECK(reader.so_far() == reply{.tool_calls = {{.name = "f", .arguments = "{}"}}});
  CHECK(!speaker.text_folder());
}

TEST_CASE("0.2: with tools, content stays plain whatever other option is set") {
  const tokenizer words = scripted::tokenizer_with({});
  const auto speaker = scripted::pipeline_with(chat_template("{{ messages[-1].content }}"), words);
  const json messages = json::array({{{"role", "user"}, {"content", "</s>"}}});
  const std::vector<token_id> spelt{'<', '/', 's', '>'};
  const reply_preparer preparer(speaker);
  CHECK(preparer.encode(messages, {}, {.variables = {{"a", 1}}}) == spelt);
  CHECK(preparer.encode(messages, {}, {.plain_content = false}) == std::vector{scripted::end_token});
  CHECK(speaker.chat_template().encode(words, messages) == std::vector{scripted::end_token});
  CHECK(tool_conversation(speaker, {}, {.system = "A"}).say("</s>", {.max_new_tokens = 1}).statistics.tokens_in == 4);
}

TEST_CASE("0.2: the result of a call reaches the model") {
  const tokenizer words = scripted::tokenizer_with({"<tool_call>", "</tool_call>"});
  const chat_template format(
      R"({{ tools | tojson }} Say <tool_call>{"name": ...}</tool_call>. {{ messages[-1].content }})");
  tool_conversation chat(scripted::pipeline_with(format, words),
                         {.tools = json::parse(R"([{"type": "function", "function": {"name": "f"}}])")},
                         {.chat = {.plain_content = false}});
  const decltype(chat)::hooks_type hooks{.processor = scripted::follower(words)};
  const chat_reply asked =
      chat.say(scripted::script(R"(<tool_call>{"name": "f", "arguments": {}}</tool_call>)"), {}, hooks);
  CHECK(asked.tool_calls.at(0).name == "f");
  CHECK(chat.give_results({scripted::script("Done.")}, {}, hooks).content == "Done.");
  CHECK((chat.messages().size() == 4 && chat.messages()[2]["role"] == "tool"));
}

TEST_CASE("0.2: reasoning has a budget, and forced text is drafted") {
  const tokenizer words = scripted::tokenizer_with({"<think>", "</think>"});
  const chat_template format("Reason as in <think>this</think>. {{ messages[-1].content }}<think>");
  const auto answer = [&](const reply_options& rules) {
    tool_conversation chat(scripted::pipeline_with(format, words), rules, {.chat = {.plain_content = false}});
    return chat.say(scripted::script("abcdef</think>12345"), {}, {.processor = scripted::follower(words)});
  };
  CHECK(answer({}).reasoning == "abcdef");
  CHECK(answer({.thinking_budget = 2}).reasoning == "ab");
  const json constant = json::parse(R"({"const": 12345})");
  CHECK(answer({.json_schema = constant, .drafts_forced_text = true}).statistics.tokens_accepted > 0);
  CHECK(answer({.json_schema = constant, .drafts_forced_text = false}).statistics.tokens_drafted == 0);
}

TEST_CASE("0.2: a pipeline names the folder of its text") {
  const std::string folder = GRADUS_TESTS_DIR "/parity/checkpoints/llama";
  CHECK(pipeline<>(folder, {}, {.certificate_file = "unread.pem"}).text_folder() == folder);
}

}  // namespace api_0_2::preparing
