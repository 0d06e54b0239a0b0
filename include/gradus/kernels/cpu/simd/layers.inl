// Norms, activations and rotary positions.

inline void normalise_row(isa /*tag*/, const norm_kernel& work, index_t row) {
  const float* in = work.x[row];
  const index_t length = work.length;
  running_sum sum;
  for (index_t i = 0; work.centre && i < length; i += width) sum.add(i, load_first(in + i, length - i, 0));
  const float mean = sum.total() / static_cast<float>(length);

  running_sum squares;
  for (index_t i = 0; i < length; i += width) squares.add_square(i, load_first(in + i, length - i, mean) - mean);
  const float scale = 1 / std::sqrt(squares.total() / static_cast<float>(length) + work.epsilon);

  for (index_t i = 0; i < length; i += width) {
    const index_t left = length - i;
    const floats bias = work.bias != nullptr ? load_first(work.bias + i, left, 0) : floats{};
    const floats normal = (load_first(in + i, left, 0) - mean) * scale;
    store_first(work.out + row * length + i, left, multiply_add(normal, load_first(work.weight + i, left, 0), bias));
  }
}

GRADUS_INLINE floats times_sigmoid(floats x, floats argument) {
  return x / (1.0F + exponential(-larger(splat(-88.0F), argument)));
}

/// The normal distribution's tail by formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7 of erf.
GRADUS_INLINE floats exact_gelu(floats x) {
  const floats z = larger(-x, x) * 0.707106781F;
  const floats t = 1.0F / multiply_add(z, splat(0.3275911F), splat(1.0F));
  floats series = multiply_add(splat(1.061405429F), t, splat(-1.453152027F));
  series = multiply_add(series, t, splat(1.421413741F));
  series = multiply_add(series, t, splat(-0.284496736F));
  series = multiply_add(series, t, splat(0.254829592F));
  return multiply_add(series * t * exponential(-z * z), larger(-x, x) * -0.5F, larger(floats{}, x));
}

GRADUS_INLINE floats activated(activation function, floats x) {
  switch (function) {
    case activation::relu: return larger(floats{}, x);
    case activation::gelu: return exact_gelu(x);
    case activation::gelu_tanh:
      return times_sigmoid(x, x * multiply_add(x * x, splat(0.0713548163F), splat(1.59576912F)));
    default: return times_sigmoid(x, x);
  }
}

inline void activate_row(isa /*tag*/, const activation_kernel work, index_t row) {
  for (index_t i = 0; i < work.length; i += width) {
    const index_t left = work.length - i;
    floats result = activated(work.function, load_first(work.x[row] + i, left, 0));
    if (work.factor.data != nullptr) result *= load_first(work.factor[row] + i, left, 0);
    store_first(work.out + row * work.length + i, left, result);
  }
}

inline void rotate_token(isa /*tag*/, const rotate_kernel work, index_t token) {
  const index_t half = work.half;
  for (index_t head = 0; head < work.heads; ++head) {
    const float* in = work.x[token] + head * work.head_size;
    float* out = work.out + (token * work.heads + head) * work.head_size;
    for (index_t i = 0; i < half; i += width) {
      const index_t left = half - i;
      const floats first = load_first(in + i, left, 0);
      const floats second = load_first(in + half + i, left, 0);
      const floats cosine = load_first(work.cosines + token * half + i, left, 0);
      const floats sine = load_first(work.sines + token * half + i, left, 0);
      store_first(out + i, left, product(first, cosine) - product(second, sine));
      store_first(out + half + i, left, product(second, cosine) + product(first, sine));
    }
    std::copy(in + 2 * half, in + work.head_size, out + 2 * half);
  }
}
