// A model with a cache, written in the layers, and a processor written in tensor operations. The one layer attends
// evenly to all tokens, so each token's score is its share of the row.

#include <iostream>

#include <gradus/generation.hpp>
#include <gradus/nn.hpp>

using namespace gradus;

using embed = dim<axis::embed>;
using hidden = dim<axis::hidden>;
using vocab = dim<axis::vocab>;
constexpr index_t size = 4;

template <class Out, class In>
auto identity() {
  const auto rows = unsqueeze<nth<1>>(arange<tensor<shape<Out>, int, cpu>>({size}));
  return cast<float>(rows == arange<tensor<shape<In>, int, cpu>>({size}));
}

struct majority {
  using input = model_input<sequences<cpu>, kv_cache<cpu>>;

  linear<embed, vocab> table{identity<vocab, embed>()};
  self_attention<cpu> attention{
      .in = linear<embed, hidden>(pad<axis::hidden>(identity<hidden, embed>(), {.before = 2 * size}, 0)),
      .out = linear<hidden, embed>(identity<embed, hidden>())};

  static special_token_ids special_tokens() { return {.eos = {0}, .pad = 0}; }

  static input start(const sequences<cpu>& prompts, const cache_options& cache = {}) {
    return {prompts, kv_cache<cpu>({.layers = 1, .kv_heads = 1, .head_size = size}, prompts.size(), cache)};
  }

  auto operator()(input in) const {
    const new_tokens batch(in.state, in.tokens);
    const auto x = attention(table.lookup(batch.ids()), in.state, 0, batch);
    return model_output{table(batch.last(x)), std::move(in.tokens), std::move(in.state)};
  }
};

int main() {
  const majority model;
  const sequences<cpu> prompts{{1, 2, 2}, {3}};

  const auto never_twice = [](const sequences<cpu>& context, const scores<cpu>& candidates) {
    const auto ids = arange<tensor<shape<vocab>, token_id, cpu>>({candidates.vocab_size()});
    return masked_fill(candidates.dense(), unsqueeze<nth<1>>(context.last_tokens()) == ids, -INFINITY);
  };
  auto choose = never_twice | greedy{};
  auto stop = stop_at_length({4});
  auto step = [&](auto input, auto unfinished) {
    return advance(model(std::move(input)), unfinished, model.special_tokens(), choose, stop);
  };
  const auto [last, _] = decode(step, all_sequences_finished, model.start(prompts), unfinished_sequences(prompts));

  for (index_t row = 0; row < last.tokens.size(); ++row) {
    for (const token_id id : last.tokens[row].generated) std::cout << id << ' ';
    std::cout << '\n';
  }
}
