// What is done to messages before and after rendering. tests/text/parity.py compares the ids with transformers'.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/text/chat_template.hpp>
#include <gradus/text/tokenizer.hpp>

#include "helpers.hpp"
#include "text/fixtures.hpp"

namespace chat_tests {
namespace {

constexpr gradus::token_id end_token = 400;
constexpr gradus::token_id think_token = 401;

/// Checks that plain content leaves the text as it is, and counts a token among its ids.
auto plain_count(gradus::token_id token, std::string_view source, std::string_view messages,
                 const json& variables = {}) {
  static const gradus::tokenizer words = fixtures::load(fixtures::gpt2_like());
  const gradus::chat_template format(source);
  const json chat = json::parse(messages);
  const fixtures::ids ids = format.encode(words, chat, {.variables = variables, .plain_content = true});
  CHECK(words.decode(ids) == format.render(chat, {.variables = variables}));
  return std::ranges::count(ids, token);
}

}  // namespace

TEST_CASE("a null member of a message counts as missing") {
  const gradus::chat_template format("{% for m in messages %}[{{ m.content }}]{% endfor %}");
  CHECK(format.render(json::parse(R"([{"role": "assistant", "content": null}])")) == "[]");
}

TEST_CASE("continue_final_message ends the prompt inside the last message, or says why it cannot") {
  const std::vector<gradus::chat_message> chat{{"user", "a"}, {"assistant", "b "}};
  const auto open = [&](const std::string& text) {
    return gradus::chat_template("{% for m in messages %}<{{ " + text +
                                 " }}>{% endfor %}{{ '<' if add_generation_prompt }}")
        .render(chat, {.continue_final_message = true});
  };
  CHECK(open("m.content") == "<a><b ");
  CHECK(open("m.content | trim") == "<a><b");
  CHECK_FAILS(open("m.role"), invalid_argument, "continue_final_message", "leaves out");
  CHECK_FAILS(gradus::chat_template("").render({}, {.continue_final_message = true}), invalid_argument,
              "no last message");
}

TEST_CASE("plain content spells no special token, however the template prints it") {
  const char* result = R"([{"role": "tool", "content": {"<|end|>": ["a<|end|>\nb"]}}])";
  CHECK(plain_count(end_token, "{{ messages[0].content }}<|end|>", result) == 1);
  CHECK(plain_count(end_token, "{{ messages | tojson(ensure_ascii=true) }}<|end|>", result) == 1);
  CHECK(plain_count(end_token, "{{ tools | tojson }}<|end|>", "[]",
                    json::parse(R"({"tools": [{"name": "<|end|>"}]})")) == 1);
  CHECK(plain_count(end_token, "{% for part in messages[0].content %}{{ part.text | trim }}{% endfor %}<|end|>",
                    R"([{"content": [{"text": "a<|e "}, {"text": "nd|>"}]}])") == 1);
  CHECK(plain_count(end_token, "{{ messages[0].content | replace('<think>', '') }}<|end|>",
                    R"([{"content": "<|e<think>nd|>"}])") == 1);
}

TEST_CASE("an added token that the template writes is plain in content, and the template can still split at it") {
  const char* chat = R"([{"content": "a\n<think>\n\nb"}])";
  CHECK(plain_count(think_token, "{{ messages[0].content }}", chat) == 1);
  CHECK(plain_count(think_token, "{{ messages[0].content }}<think>", chat) == 1);
  CHECK(plain_count(think_token, "{{ messages[0].content.split('<think>') | map('trim') | join('<think>') }}", chat) ==
        1);
  CHECK(plain_count(think_token, "{{ messages[0].content.rsplit('<think>', 1)[1].lstrip() }}", chat) == 0);
}

TEST_CASE("plain content works with another library's tokenizer, and must be UTF-8") {
  const gradus::tokenizer own = fixtures::load(fixtures::gpt2_like());
  const gradus::tokenizer words(own.vocabulary(), [&](std::string_view text, gradus::encode_options options) {
    return own.encode(text, options);
  });
  const gradus::chat_template format("{{ messages[0].content }}<|end|>");
  std::vector<gradus::chat_message> chat{{"user", "<|end|>"}};
  CHECK(format.encode(words, chat) == fixtures::ids{end_token, end_token});
  CHECK(format.encode(words, chat, {.plain_content = true}) ==
        fixtures::ids{'<', '|', 'e', 'n', 'd', '|', '>', end_token});
  chat[0].content = "a\xFF";
  CHECK_FAILS(format.encode(words, chat, {.plain_content = true}), invalid_argument, "UTF-8");
}

}  // namespace chat_tests
