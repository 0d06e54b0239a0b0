// One token of a recurrent layer. Each lane is a channel or a value feature, so nothing is summed across lanes.

inline void convolve(isa /*tag*/, const convolution_kernel& work, index_t token, index_t begin, index_t end) {
  const float* before = work.state.before(token);
  float* after = work.state.after(token);
  for (index_t channel = begin; channel < end; channel += width) {
    const index_t left = end - channel;
    floats sum = work.bias != nullptr ? load_first(work.bias + channel, left, 0) : floats{};
    for (index_t i = 0; i < work.width; ++i) {
      const index_t place = i * work.channels + channel;
      const floats value = i == work.width - 1 ? load_first(work.x[token] + channel, left, 0)
                           : before != nullptr ? load_first(before + place, left, 0)
                                               : floats{};
      sum = multiply_add(load_first(work.weights + place, left, 0), value, sum);
      if (i > 0) store_first(after + place - work.channels, left, value);
    }
    store_first(work.out + token * work.channels + channel, left, sum);
  }
}

/// `Vectors` vectors of a head's columns, from `column` on. Each vector has `lanes` of them.
template <int Vectors>
GRADUS_INLINE void advance_columns(const delta_rule_kernel& work, index_t token, index_t head, index_t column,
                                   index_t lanes) {
  const index_t stride = work.value_size;
  const index_t first = head * work.key_size * stride + column;
  const index_t shared = head / (work.heads / work.key_heads) * work.key_size;
  const float* query = work.queries[token] + shared;
  const float* key = work.keys[token] + shared;
  float* after = work.state.after(token) + first;
  const float* before = work.state.before(token);
  if (before == nullptr) {
    for (index_t i = 0; i < work.key_size; ++i) std::fill_n(after + i * stride, Vectors * lanes, 0.0F);
  }
  before = before == nullptr ? after : before + first;

  const floats decay = splat(work.decays[token][head]);
  std::array<floats, Vectors> changes{};
  for (index_t i = 0; i < work.key_size; ++i) {
    GRADUS_UNROLL
    for (index_t v = 0; v < Vectors; ++v)
      changes[v] = multiply_add(load_first(before + i * stride + v * width, lanes, 0), splat(key[i]), changes[v]);
  }
  GRADUS_UNROLL
  for (index_t v = 0; v < Vectors; ++v) {
    const floats value = load_first(work.values[token] + head * stride + column + v * width, lanes, 0);
    changes[v] = multiply_add(-decay, changes[v], value) * work.rates[token][head];
  }
  std::array<floats, Vectors> sums{};
  for (index_t i = 0; i < work.key_size; ++i) {
    GRADUS_UNROLL
    for (index_t v = 0; v < Vectors; ++v) {
      const index_t place = i * stride + v * width;
      const floats held = multiply_add(splat(key[i]), changes[v], load_first(before + place, lanes, 0) * decay);
      store_first(after + place, lanes, held);
      sums[v] = multiply_add(held, splat(query[i]), sums[v]);
    }
  }
  GRADUS_UNROLL
  for (index_t v = 0; v < Vectors; ++v)
    store_first(work.out + (token * work.heads + head) * stride + column + v * width, lanes, sums[v]);
}

inline void apply_delta_rule(isa /*tag*/, const delta_rule_kernel work, index_t token, index_t head) {
  constexpr index_t run = index_t{4} * width;
  index_t column = 0;
  for (; column + run <= work.value_size; column += run) advance_columns<4>(work, token, head, column, width);
  for (; column < work.value_size; column += width)
    advance_columns<1>(work, token, head, column, std::min<index_t>(width, work.value_size - column));
}
