// A decoding loop composed from the public steps. It prints GPT-2's continuation as it is generated.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main(int argc, char** argv) {
  const auto folder = hub::resolve("openai-community/gpt2", {.on_progress = hub::progress_bar()});
  const auto model = gpt2<cpu>::load(folder);
  const auto words = tokenizer::load(folder);
  const sequences<cpu> prompts{words.encode(argc > 1 ? argv[1] : "The capital of France is")};
  stream_decoder text(words, prompts[0].tokens, {.skip_special_tokens = true});

  auto step = [&](auto input, auto unfinished) {
    auto output = model(std::move(input));
    auto [next, remaining] = greedy_next_tokens(output.logits, unfinished, model.special_tokens());
    std::cout << text.push(next(0)) << std::flush;
    return std::pair{output_to_input(std::move(output), prep_next(next)), remaining};
  };
  auto until = all_sequences_finished || after_steps{20};
  auto [last, _] = decode(step, until, model.start(prompts), unfinished_sequences(prompts));

  std::cout << text.finish() << '\n';
}
