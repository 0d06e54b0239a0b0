// A hand-written loop beside `generate`, on a ragged batch of 16 whose rows end at different times; and the time of
// beam search at 100 and at 1,000 beams. Usage: bench_own_loop [MODEL [ROUNDS]]

#include <algorithm>
#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>

#include "taking_turns.hpp"

using namespace gradus;

int main(int argc, char** argv) {
  const auto model = auto_model<>::load(hub::resolve(argc > 1 ? argv[1] : "HuggingFaceTB/SmolLM2-135M-Instruct"));
  const int rounds = argc > 2 ? std::stoi(argv[2]) : 15;
  std::vector<std::vector<token_id>> ragged(16);
  for (token_id row = 0; row < 16; ++row) ragged[row].assign(1 + 2 * row, 20 + row);
  const sequences<cpu> prompts(ragged);

  generation_result ours, theirs;
  const auto by_hand = [&] {
    token_by_token<cpu> search({.processor = top_k{50}, .selector = sample{1}, .stop = stop_at_length({40, true})});
    const auto step = step_of(model, [&](auto output, auto record) {
      const auto next = search(output.tokens, output.logits);
      record.add(next, output.logits);
      return std::pair{output_to_input(model, std::move(output), next), std::move(record)};
    });
    auto input = model.start(prompts);
    generation_record record(search, input.tokens);
    decode(without_finished_rows(step, model, search), all_sequences_finished, std::move(input), record);
    ours = record.finish();
  };
  const auto by_generate = [&] {
    theirs = generate(model, prompts, parse_options("max_length=40,ignore_eos_token,do_sample,seed=1"));
  };
  std::cout << "hand-written loop / generate: " << median_ratio(rounds, by_hand, by_generate) << '\n';
  const bool same =
      std::equal(ours.sequences.begin(), ours.sequences.end(), theirs.sequences.begin(),
                 [](const auto& a, const auto& b) { return a[0].ids == b[0].ids && a[0].logprobs == b[0].logprobs; });
  std::cout << (same ? "the same bits\n" : "DIFFERENT RESULTS\n");

  const auto t5_small = auto_model<>::load(hub::resolve("google-t5/t5-small"));
  const auto beams = [&](index_t count) {
    return [&, count] {
      generate(t5_small, sequences<cpu>{{13959, 1566, 12, 2968, 10, 8774, 1}},
               {.max_new_tokens = 6, .min_new_tokens = 6, .num_beams = count});
    };
  };
  std::cout << "1,000 beams / 100 beams: " << median_ratio(3, beams(1000), beams(100)) << '\n';
  return same ? 0 : 1;
}
