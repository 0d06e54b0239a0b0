// Attention with rotary positions and a sliding window, over one row of three tokens.

#include <iostream>
#include <numbers>
#include <vector>

#include <gradus/nn.hpp>

using namespace gradus;

int main() {
  const auto x = from_values<head_features<cpu>>({3, 1, 2}, {1, 0, 1, 0, 1, 0});  // 3 tokens, 1 head of size 2
  kv_cache<cpu> cache({.layers = 1, .kv_heads = 1, .head_size = 2}, 1);           // for 1 row
  const packed_batch<cpu> batch(cache, std::vector<index_t>{3});                  // that row grows to length 3

  const auto frequencies = full<rotation<cpu>::frequency_tensor>({1}, std::numbers::pi / 2);
  const rotation<cpu> rotate(batch.positions(), frequencies);
  remember(cache, 0, batch, rotate(x), rotate(x));  // the keys and the values of layer 0
  const auto attended = attend(cache, 0, batch, rotate(x), {.scale = 1, .window = 2});

  for (const float value : to_vector(attended)) std::cout << value << '\n';
}
