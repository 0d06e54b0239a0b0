#include <random>

#include "fixtures.hpp"

namespace {

template <class X>
X random_tensor(const extents& sizes, unsigned seed, float spread = 1) {
  std::mt19937 engine(seed);
  std::normal_distribution<float> draw(0, spread);
  std::vector<float> values(detail::element_count(sizes));
  for (float& value : values) value = draw(engine);
  return from_values<X>(sizes, values);
}

using in_dim = dim<axis::embed>;
using out_dim = dim<axis::hidden>;
using weights_type = tensor<shape<out_dim, in_dim>, float, cpu>;
static_assert(!std::copy_constructible<kv_cache<cpu>> && std::movable<kv_cache<cpu>>);

}  // namespace

TEMPLATE_TEST_CASE("linear equals matmul with the weights that it holds, and its rows are independent", "", cpu,
                   emulated) {
  const auto format = GENERATE(weight_format::f32, weight_format::f16, weight_format::bf16);
  const auto [outputs, inputs] = GENERATE(table<index_t, index_t>({{1, 1}, {33, 7}, {50, 64}, {96, 131}}));
  const auto weights = random_tensor<weights_type>({outputs, inputs}, 1);
  const auto bias = random_tensor<tensor<shape<out_dim>, float, TestType>>({outputs}, 2);
  const auto x = random_tensor<token_features<TestType>>({21, inputs}, 3);
  const linear<in_dim, out_dim, TestType> layer(weights, bias, format);

  const auto held = layer.lookup(arange<token_indices<TestType>>({outputs}));
  const auto rounded =
      format == weight_format::f16 ? cast<float>(cast<f16>(weights)) : cast<float>(cast<bf16>(weights));
  CHECK(host(held) == host(format == weight_format::f32 ? weights : rounded));
  const auto whole = layer(x);
  CHECK(largest_difference(
            host(whole), host(matmul(x, transpose<nth<0>, nth<1>>(rename<nth<0>, axis::hidden>(held))) + bias)) < 1e-4);
  const thread_count threads(3);
  for (index_t rows = 1; rows < 14; ++rows)
    CHECK(host(layer(slice<axis::token>(x, {-rows}))) == host(slice<axis::token>(whole, {-rows})));
  CHECK_FAILS(layer(zeros<token_features<TestType>>({2, inputs + 1})), shape_mismatch, "linear");
}

TEMPLATE_TEST_CASE("quantised weights are as close as an even grid allows", "", cpu, emulated) {
  const auto [format, bits] =
      GENERATE(table<weight_format, int>({{weight_format::q8, 8}, {weight_format::q6, 6}, {weight_format::q4, 4}}));
  const auto held = [format = format](const weights_type& weights) {
    const linear<in_dim, out_dim, TestType> layer(weights, {}, format);
    return host(layer.lookup(arange<token_indices<TestType>>({weights.sizes()[0]})));
  };
  // Turned weights are about normal, and the best even grid for those spans some 3 deviations each way. Rounding to it
  // is off by a twelfth of its step, squared. The sines have a variance of 1/2.
  const auto weights = sin(random_tensor<weights_type>({50, 192}, 1, 100));
  const auto errors = from_values<weights_type>({50, 192}, held(weights)) - weights;
  const double step = 6.0 / (1 << bits);
  CHECK(host(mean<axis::embed>(mean<axis::hidden>(errors * errors)))[0] < 0.5 * step * step / 12);

  for (const float value : {0.0F, 0.5F, -2.0F})
    CHECK(largest_difference(held(full<weights_type>({3, 5}, value)), std::vector<float>(15, value)) <=
          std::abs(value) * step / 2);
  for (const float value : {INFINITY, NAN}) CHECK_FALSE(std::isfinite(held(full<weights_type>({1, 1}, value))[0]));
}

TEMPLATE_TEST_CASE("with activations in bf16, a layer gives what it would for rounded inputs", "", cpu, emulated) {
  using layer = linear<in_dim, out_dim, TestType>;
  const auto weights = random_tensor<weights_type>({40, 75}, 1);
  const auto x = random_tensor<token_features<TestType>>({9, 75}, 2);
  const layer plain(weights, {}, weight_format::bf16);
  const layer rounding(weights, {}, weight_format::stored, activation_format::bf16);
  CHECK(host(rounding(x)) == host(plain(cast<float>(cast<bf16>(x)))));
  CHECK(host(rounding(x)) != host(plain(x)));
  CHECK_FAILS(layer(weights, {}, weight_format::q8, activation_format::bf16), invalid_argument, "activations");
}

TEMPLATE_TEST_CASE("norms and activations equal their formulas", "", cpu, emulated) {
  using parameter = tensor<shape<in_dim>, float, TestType>;
  const auto x = random_tensor<token_features<TestType>>({5, 37}, 4, 4) + 1;
  const auto weight = random_tensor<parameter>({37}, 5);
  const auto bias = random_tensor<parameter>({37}, 6);
  const auto close = [](const auto& a, const auto& b) { return largest_difference(host(a), host(b)) < 1e-5; };
  const auto rms = [](const auto& y) { return y * rsqrt(unsqueeze<nth<1>>(mean<axis::embed>(y * y)) + 0.1); };

  CHECK(close(normalization<in_dim, TestType>::rms(weight, 0.1F)(x), rms(x) * weight));
  CHECK(close(normalization<in_dim, TestType>::layer(weight, bias, 0.1F)(x),
              rms(x - unsqueeze<nth<1>>(mean<axis::embed>(x))) * weight + bias));
  for (const auto& y : {x, x * 1e5}) {
    CHECK(close(activate(activation::relu, y), relu(y)));
    CHECK(close(activate(activation::silu, y), y * sigmoid(y)));
    CHECK(close(activate(activation::gelu, y), y * (erf(y / std::sqrt(2)) + 1) / 2));
    CHECK(close(activate(activation::gelu_tanh, y), y * (tanh((y + pow(y, 3) * 0.044715) * 0.7978845608) + 1) / 2));
  }
}

TEMPLATE_TEST_CASE("attention equals a softmax over the visible keys", "", cpu, emulated) {
  constexpr index_t length = 600;
  const index_t window = GENERATE(0, 290);
  const auto [format, tolerance] = GENERATE(
      table<cache_format, float>({{cache_format::f32, 1e-5F}, {cache_format::f16, 3e-3F}, {cache_format::fp8, 0.4F}}));
  const auto queries = random_tensor<head_features<TestType>>({length, 3, 20}, 7);
  const auto keys = random_tensor<head_features<TestType>>({length, 1, 20}, 8);
  const auto values = random_tensor<head_features<TestType>>({length, 1, 20}, 9);

  kv_cache<TestType> cache({2, 1, 20}, 2, {.format = format});
  const packed_batch<TestType> batch(cache, std::vector<index_t>{0, length});
  remember(cache, 1, batch, keys, values);
  const auto actual = attend(cache, 1, batch, queries, {.window = window});

  using plain = tensor<any_shape, float, TestType>;
  const auto positions = arange<plain>({length});
  const auto behind = reshape(positions, {length, 1, 1}) - positions;
  const auto scores = matmul(plain(queries), transpose(squeeze(keys, 1), 0, 1)) / std::sqrt(20);
  const auto weights =
      softmax(masked_fill(scores, behind < 0 || behind >= (window > 0 ? window : length), -INFINITY), -1);
  CHECK(largest_difference(host(actual), host(matmul(weights, squeeze(values, 1)))) < tolerance);

  const kv_cache<TestType> nothing({1, 1, 20}, 2);
  CHECK(host(attend(nothing, 0, batch, queries, {.causal = false})) == std::vector<float>(length * 60));
}

TEST_CASE("a value too large for an f16 cache saturates, and leaves earlier tokens alone") {
  kv_cache<cpu> cache({1, 1, 1}, 1, {.format = cache_format::f16});
  const packed_batch<cpu> batch(cache, std::vector<index_t>{2});
  const auto nothing = zeros<head_features<cpu>>({2, 1, 1});
  remember(cache, 0, batch, nothing, from_values<head_features<cpu>>({2, 1, 1}, {2.0F, -1e6F}));
  CHECK(host(attend(cache, 0, batch, nothing)) == std::vector<float>{2, (2 - 65'504) / 2.0F});
}

TEST_CASE("rows of a cache share their blocks until they write, within a byte limit") {
  constexpr index_t block = index_t{16} * 16 * 2 * 4;
  kv_cache<cpu> cache({1, 1, 16}, 1, {.max_bytes = 6 * block});
  cache.grow(std::vector<index_t>{40});
  cache.reorder(std::vector<index_t>{0, 0, 0});
  const kv_cache<cpu> saved = cache.fork();
  CHECK(cache.bytes() == 3 * block);
  cache.grow(std::vector<index_t>{41, 41, 40});
  CHECK(cache.bytes() == 5 * block);
  CHECK_FAILS(cache.grow(std::vector<index_t>{41, 90, 40}), limit_exceeded, "kv_cache", "12288");
  cache.truncate(std::vector<index_t>{32, 0, 99});
  CHECK((cache.length(0) == 32 && cache.length(1) == 0 && cache.length(2) == 40 && saved.length(0) == 40));
  CHECK(cache.bytes() == 3 * block);
}
