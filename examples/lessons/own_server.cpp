// OpenAI's API over a model with a step of your own. This one never writes a digit.

#include <iostream>

#include <gradus/server.hpp>

using namespace gradus;

int main() {
  const pipeline<> model("HuggingFaceTB/SmolLM2-135M-Instruct");
  std::vector<token_id> digits;
  for (char digit = '0'; digit <= '9'; ++digit) digits.push_back(model.tokenizer().find({&digit, 1}).value());

  server api(model, {.model_name = "no-digits", .port = 0}, {.processor = suppress_tokens(digits)});
  std::cout << "http://127.0.0.1:" << api.port() << "/v1\n" << std::flush;
  api.run();
}
