// Lets the parity scripts call a tokenizer: a JSON request on each line in, a JSON answer on each line out.
//
//   text_probe PATH                           a tokenizer::load
//   text_probe RANKS SPECIAL_TOKENS PATTERN   a tiktoken::load, with the special tokens as a JSON object

#include <exception>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/stream_decoder.hpp>
#include <gradus/text/tiktoken.hpp>
#include <gradus/text/tokenizer.hpp>

namespace {

using gradus::token_id;
using nlohmann::json;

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
  for (std::string line; std::getline(std::cin, line);) std::cout << answer(tokenizer, json::parse(line)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
