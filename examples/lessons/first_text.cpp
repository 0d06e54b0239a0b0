// Text in, text out: a pipeline downloads GPT-2, loads it with its tokenizer, and continues a prompt.

#include <iostream>

#include <gradus/pipeline.hpp>

int main() {
  const gradus::pipeline model("openai-community/gpt2");
  std::cout << model("The capital of France is", {.max_new_tokens = 20}) << '\n';
}
