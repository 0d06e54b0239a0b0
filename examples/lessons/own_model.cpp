// A model of your own is one function from tokens to logits. This one counts upwards, and ends at 9.

#include <iostream>

#include <gradus/decode.hpp>

using namespace gradus;

int main() {
  const auto ids = arange<tensor<shape<dim<axis::vocab, 10>>, token_id, cpu>>();
  const auto count_up = [&](const token_matrix<cpu>& tokens) {
    return cast<float>(unsqueeze<nth<-1>>(tokens + 1) == ids);  // [batch, seq, vocab]
  };
  const auto model = model_from(count_up, {.eos = {9}, .pad = 0});
  const sequences<cpu> prompts{{3, 4}, {7}};

  auto step = [&](auto input, auto unfinished) {
    auto output = model(std::move(input));
    auto [next, remaining] = greedy_next_tokens(output.logits, unfinished, model.special_tokens());
    return std::pair{output_to_input(std::move(output), prep_next(next)), remaining};
  };
  const auto [last, _] = decode(step, all_sequences_finished, model.start(prompts), unfinished_sequences(prompts));

  for (index_t row = 0; row < last.tokens.size(); ++row) {
    for (const token_id id : last.tokens[row].generated) std::cout << id << ' ';
    std::cout << '\n';
  }
}
