// A pipeline's tokens, a batch of two prompts, and a chat whose replies are printed as they are written.

#include <iostream>
#include <vector>

#include <gradus/pipeline.hpp>

using namespace gradus;

int main() {
  const pipeline model("HuggingFaceTB/SmolLM2-135M-Instruct");

  const tokenizer& words = model.tokenizer();
  for (const token_id id : words.encode("Tokenizers split text")) {
    std::cout << id << " '" << words.decode(std::vector{id}) << "'\n";
  }

  const text_result result =
      model.generate({"The capital of France is", "1, 2, 3,"}, {.max_new_tokens = 8, .stop_strings = {{"."}}});
  for (const std::vector<completion>& answers : result.sequences) {
    std::cout << '\'' << answers[0].text << "' " << to_string(answers[0].finish_reason) << '\n';
  }

  conversation chat(model, {.system = "Answer in one short sentence."});
  const auto print = [](const streamed_text& chunk) { std::cout << chunk.text << std::flush; };
  for (const char* message : {"What is the capital of Italy?", "And of Spain?"}) {
    chat.say(message, {.max_new_tokens = 20}, {.on_text = print});
    std::cout << '\n';
  }
}
