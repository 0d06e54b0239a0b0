// Causal multi-head attention with no reshape and no position of an axis.

#include <cmath>
#include <iostream>

#include <gradus/tensor.hpp>

using namespace gradus;
using axis::batch, axis::embed, axis::head, axis::head_dim, axis::hidden, axis::seq;

struct key;  // The tokens that are attended to. Those that attend are `seq`.

template <class... Dims>
using floats = tensor<shape<Dims...>, float, cpu>;
using features = floats<dim<batch>, dim<seq>, dim<embed, 8>>;
using weights = floats<dim<embed, 8>, dim<hidden, 8>>;

features attention(const features& x, const weights& wq, const weights& wk, const weights& wv, const weights& wo) {
  const auto heads = [&](auto w) { return split_axis<hidden, dim<head, 2>, dim<head_dim>>(contract<embed>(x, w)); };
  const auto q = heads(wq), k = heads(wk), v = heads(wv);                           // [batch, seq, head, head_dim]
  const auto scores = contract<head_dim>(q, rename<seq, key>(k)) / std::sqrt(4.0);  // [batch, head, seq, key]
  const auto shares = softmax<key>(where(tril<seq, key>(ones_like<bool>(scores)), scores, -INFINITY));
  const auto mixed = contract<key>(shares, rename<seq, key>(v));  // [batch, head, seq, head_dim]
  return contract<hidden>(merge_axes<hidden, head, head_dim>(mixed), wo);
}

int main() {
  const auto x = sin(arange<features>({2, 3, 8}));
  const auto w = [](int frequency) { return cos(pow(arange<weights>(), 2) * frequency) / 2; };
  for (const float value : to_vector(attention(x, w(1), w(2), w(3), w(4)))) std::cout << value << '\n';
}
