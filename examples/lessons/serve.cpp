// One backend behind two callers: one uses the span contract, and one queues a request with options and hooks.

#include <array>
#include <iostream>

#include <gradus/pipeline.hpp>
#include <gradus/serving.hpp>

using namespace gradus;

int main() {
  const pipeline<> loaded("openai-community/gpt2");
  const std::vector<token_id> prompt = loaded.tokenizer().encode("The capital of France is");
  const single_worker_backend backend(loaded.model(), {.max_batch = 8, .when_full = when_full::refuse});

  ticket queued = backend.submit(prompt, {.max_new_tokens = 20}, {.draft = prompt_lookup()});

  stream_decoder text(loaded.tokenizer(), prompt);
  const auto print = [&](const generated_token& token) {
    std::cout << text.push(token.id) << (token.is_last ? "\n" : "") << std::flush;
    return std::cout ? token_verdict::go_on : token_verdict::cancel;
  };
  std::array<token_id, 20> output{};
  const result<std::size_t> count = backend.generate(prompt, output, {}, {.temperature = 0}, print);
  if (!count) std::cerr << count.error().what() << '\n';

  const result<generation_result> answer = queued.wait();
  if (!count || !answer) return 1;
  std::cout << loaded.tokenizer().decode(answer->sequences[0][0].ids) << '\n';
}
