// API that is new in 0.2.0.

#include <gradus/text.hpp>

#include "support/catch.hpp"

namespace api_0_2 {

TEST_CASE("0.2: a chat template gives ids, with plain content or an open last message") {
  using namespace gradus;
  using id_list = std::vector<token_id>;
  const tokenizer::encoder encode = [](std::string_view text, encode_options options) {
    id_list ids;
    for (const char c : text) ids.push_back(c == '!' && options.parse_special_tokens ? 1 : 0);
    return ids;
  };
  const tokenizer words(vocabulary({"?", "!"}, id_list{1}), encode);
  const chat_template format("{{ messages[0].content }}!");
  const std::vector<chat_message> messages{{"user", "!"}};
  CHECK(format.encode(words, messages) == id_list{1, 1});
  CHECK(format.encode(words, messages, chat_options{.continue_final_message = true}) == id_list{1});
  CHECK(format.encode(words, nlohmann::ordered_json::parse(R"([{"content": "!"}])"),
                      {.continue_final_message = false, .plain_content = true}) == id_list{0, 1});
}

}  // namespace api_0_2
