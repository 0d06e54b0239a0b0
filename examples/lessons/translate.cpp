// Hasktorch's encoder-decoder loop: the step itself says when it is done. It translates two sentences with T5.

#include <iostream>
#include <optional>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  using model_type = t5<cpu, pinned{.vocab = 32128}>;
  const auto folder = hub::resolve("google-t5/t5-small");
  const auto model = model_type::load(folder);
  const auto words = tokenizer::load(folder);
  const sequences<cpu> prompts{words.encode("translate English to German: The house is wonderful."),
                               words.encode("translate English to French: Good morning.")};

  using mask = per_batch<bool>;
  auto step = [&](const model_type::input& input,
                  const mask& unfinished) -> std::optional<std::pair<model_type::input, mask>> {
    if (all_sequences_finished(unfinished) || input.tokens.length(0) > 40) return std::nullopt;
    // The step may not change its arguments, so it forks the cache. That copies one block of each row at most.
    auto output = model({input.tokens, input.state.fork()});
    auto [next, remaining] = greedy_next_tokens(output.logits, unfinished, model.special_tokens());
    return std::pair{output_to_input(std::move(output), prep_next(next)), remaining};
  };
  const auto [last, _] = decode(step, model.start(prompts), unfinished_sequences(prompts));

  for (index_t row = 0; row < last.tokens.size(); ++row) {
    std::cout << words.decode(last.tokens[row].generated, {.skip_special_tokens = true}) << '\n';
  }
}
