// Lets the parity scripts call a tokenizer: a JSON request on each line in, a JSON answer on each line out.
//
//   text_probe PATH                           a tokenizer::load; a folder may have a chat template too
//   text_probe RANKS SPECIAL_TOKENS PATTERN   a tiktoken::load, with the special tokens as a JSON object

#include <exception>
#include <iostream>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/chat_template.hpp>
#include <gradus/text/stream_decoder.hpp>
#include <gradus/text/tiktoken.hpp>
#include <gradus/text/tokenizer.hpp>

namespace {

using gradus::token_id;
using json = nlohmann::ordered_json;

std::string streamed(const gradus::tokenizer& tokenizer, std::span<const token_id> ids) {
  gradus::stream_decoder decoder(tokenizer);
  std::string text;
  for (const token_id id : ids) text += decoder.push(id);
  return text + decoder.finish();
}

json answer(const gradus::tokenizer& tokenizer, const json& request) {
  if (request.is_string()) {
    const auto& text = request.get_ref<const std::string&>();
    return {{"ids", tokenizer.encode(text)},
            {"plain_ids", tokenizer.encode(text, {.add_special_tokens = false, .parse_special_tokens = false})}};
  }
  const auto ids = request.get<std::vector<token_id>>();
  return {{"text", tokenizer.decode(ids)},
          {"plain_text", tokenizer.decode(ids, {.skip_special_tokens = true})},
          {"streamed", streamed(tokenizer, ids)}};
}

json answer_chat(const gradus::tokenizer& tokenizer, const char* folder, const json& request) {
  const std::optional<gradus::chat_template> format = gradus::chat_template::load(folder);
  if (!format) return nullptr;
  return {{"ids", format->encode(tokenizer, request.at("messages"),
                                 {.variables = request.at("variables"),
                                  .continue_final_message = request.at("continues").get<bool>(),
                                  .plain_content = request.at("plain").get<bool>()})}};
}

gradus::tokenizer load(std::span<char*> arguments) {
  if (arguments.size() != 3) return gradus::tokenizer::load(arguments.empty() ? "." : arguments[0]);
  return gradus::tiktoken::load(arguments[0], json::parse(arguments[1]).get<gradus::tiktoken::token_map>(),
                                arguments[2]);
}

}  // namespace

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  const gradus::tokenizer tokenizer = load({argv + 1, argv + argc});
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    std::cout << (request.is_object() ? answer_chat(tokenizer, argv[1], request) : answer(tokenizer, request)) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
