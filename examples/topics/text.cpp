// A tokenizer, a chat template and grammars, with no model.

#include <iostream>
#include <string>
#include <vector>

#include <gradus/grammar.hpp>
#include <gradus/hub.hpp>
#include <gradus/text.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("HuggingFaceTB/SmolLM2-135M-Instruct", {.fetch_weights = false});
  const tokenizer words = tokenizer::load(folder);
  const std::vector<token_id> ids = words.encode("Good morning 🌍");
  std::cout << words.decode(ids) << '\n';

  stream_decoder text(words);
  for (const token_id id : ids) std::cout << text.push(id) << '|';
  std::cout << text.finish() << '\n';

  const chat_template chat = chat_template::load(folder).value();
  const std::vector<chat_message> messages{{"system", "Be brief."}, {"user", "Is ice cold?"}};
  std::cout << chat.render(messages);
  const std::vector<token_id> prompt = chat.encode(words, messages, {.plain_content = true});
  std::cout << (words.decode(prompt) == chat.render(messages) ? "the same text" : "another text") << '\n';

  const token_index index(words.vocabulary(), {words.find("<|im_end|>").value()});
  grammar_matcher matcher(grammar::regex("Yes|No"), index);
  for (const token_id id : matcher.mask().allowed_ids()) std::cout << words.vocabulary()[id] << ' ';
  std::cout << to_string(matcher.accept(words.find("Maybe").value())) << '\n';  // rejected
  std::cout << to_string(matcher.accept(words.find("Yes").value())) << '\n';    // ongoing, until the end token

  const grammar in_kbnf = grammar::kbnf(R"(
    start ::= number ("+" number)* "=";
    number ::= #"[0-9]+";
  )");
  const grammar in_gbnf = grammar::gbnf(R"(
    root ::= number ("+" number)* "="
    number ::= [0-9]+
  )");
  for (const grammar& sums : {in_kbnf, in_gbnf}) {
    for (const char* sum : {"1+23=", "1+="})
      std::cout << to_string(grammar_matcher(sums, index).accept_bytes(sum)) << ' ';
    std::cout << '\n';
  }
}
