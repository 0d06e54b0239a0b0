// A strategy of your own: begin with each of the three likeliest tokens, go on greedily, and return the likeliest text.

#include <iostream>

#include <gradus/pipeline.hpp>

using namespace gradus;

struct three_openings {
  strategy_steps<cpu> steps;

  static strategy_traits traits() { return {.max_rows = 3, .num_return_sequences = 3}; }
  void start(const sequences<cpu>& context) { steps.start(context); }
  void reorder(std::span<const index_t> rows) { steps.reorder(rows); }

  continuation<cpu> operator()(const sequences<cpu>& context, const scores<cpu>& logits) {
    const index_t width = context.generated_count(0) == 0 ? 3 : 1;
    const auto best = best_tokens(steps.processor(context, logits), width).indices;
    const auto tokens = reshape<shape<dim<axis::batch>>>(best, {context.size() * width});
    std::vector<index_t> parents(context.size() * width);
    for (index_t i = 0; i < std::ssize(parents); ++i) parents[i] = i / width;

    sequences<cpu> rows = steps.branch(context, parents);
    return {.parents = parents,
            .tokens = tokens,
            .logprobs = log_probabilities(select_rows(logits, parents), tokens),
            .reasons = steps.append(rows, tokens)};
  }
};

int main() {
  const pipeline text("openai-community/gpt2");
  const strategy_maker<> openings = [](auto steps) { return three_openings{std::move(steps)}; };
  const text_result result =
      text.generate({"The capital of France is"}, {.max_new_tokens = 20}, {.strategy = openings});
  for (const completion& each : result.sequences[0]) std::cout << each.score << each.text << '\n';

  // One of the library's: 32 particles, weighted by how likely the model is to keep to the grammar by itself.
  const auto city = text.matcher(grammar::regex(" (Paris|Lyon|Nice)\\."));
  const auto particles = [](auto steps) {
    return particle_search<cpu>(std::move(steps), {.particles = 32, .seed = 1});
  };
  std::cout << text("The capital of France is", {}, {.grammar = city, .strategy = particles}) << '\n';
}
