// A beam search of your own, here by the rules of Habana's generation utilities: top-p, top-k and temperature in that
// order, on the logits; every step runs; and a beam that has ended beats any that has not.

#include <iostream>

#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/tokenizer.hpp>

using namespace gradus;

int main() {
  constexpr index_t beams = 3;
  constexpr int steps = 16;
  const auto folder = hub::resolve("google-t5/t5-small");
  const auto model = t5<cpu>::load(folder);
  const auto words = tokenizer::load(folder);
  auto process = repetition_penalty{1.2} | top_p{0.99} | top_k{20} | temperature{0.9};

  auto input = model.start({words.encode("translate English to German: The house is wonderful.")});
  std::vector<float> totals{0};
  std::tuple<bool, float, std::vector<token_id>> best{false, -INFINITY, {}};
  for (int length = 1; length <= steps && !totals.empty(); ++length) {
    auto output = model(std::move(input));
    const auto logprobs = log_softmax<axis::vocab>(process(output.tokens, output.logits).dense());
    const auto candidates = best_continuations(output.tokens, std::exchange(totals, {}), 2 * beams, logprobs);
    beam_step next;
    for (const beam_candidate& candidate : candidates[0]) {
      if (std::ssize(totals) == beams) break;
      const bool ends = candidate.token == model.special_tokens().eos[0];
      const auto past = output.tokens[candidate.row].generated;
      decltype(best) entry{ends, candidate.total / static_cast<float>(length), {past.begin(), past.end()}};
      std::get<2>(entry).push_back(candidate.token);
      if (ends || length == steps) best = std::max(best, entry);
      if (ends) continue;
      next.add(candidate);
      totals.push_back(candidate.total);
    }
    input = output_to_input(model, std::move(output), next);
  }
  std::cout << words.decode(std::get<2>(best), {.skip_special_tokens = true}) << '\n';
}
