// A loop of your own that is as fast as `generate`: rows leave the batch as they end, and the last one speculates.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  const auto folder = hub::resolve("openai-community/gpt2");
  const auto model = gpt2<cpu>::load(folder);
  const auto words = tokenizer::load(folder);
  const sequences<cpu> prompts{words.encode("The capital of France is"), words.encode("1, 2, 3, 4, 5, 6, 7, 8, 9,")};

  token_by_token<cpu> search({.stop = stop_at_eos(model.special_tokens().eos) || stop_at_length({25, true})});
  auto advance = [&](auto output, auto record) {
    auto next = search(output.tokens, output.logits);
    record.add(next, output.logits);
    return std::pair{output_to_input(model, std::move(output), next), record};
  };
  auto step = without_finished_rows(with_speculation(step_of(model, advance), search, prompt_lookup()), model, search);

  auto input = model.start(prompts);
  generation_record record(search, input.tokens);
  decode(step, all_sequences_finished, std::move(input), record);
  std::cout << words.decode(record.finish().sequences[0][0].ids) << '\n';
}
