// The kernels that only a GPU has, beside the portable ones, at sizes that cross each of their bounds.

#include "fixtures.hpp"

namespace {

using host_matrix = tensor<shape<dim<>, dim<>>, float, cpu>;

struct attention_case {
  index_t heads, kv_heads, head_size;
  std::vector<index_t> prompts;
  index_t window = 0;
  bool causal = true;
  bool has_extras = false;  ///< Sinks, a bias and a cap.
};

/// The results for the prompts, and then for one more token of each row.
template <class Device>
std::vector<float> attended(const attention_case& sizes, cache_format format) {
  state_layout layout;
  layout.add_attention({1, 8});
  const index_t slot = layout.add_attention({sizes.kv_heads, sizes.head_size, sizes.window});
  kv_cache<Device> cache(layout, std::ssize(sizes.prompts), {format});
  attention_options<Device> options{.causal = sizes.causal};
  if (sizes.has_extras) {
    options.relative_bias = noisy<tensor<shape<dim<axis::head>, dim<>>, float, Device>>({sizes.heads, 21}, 1);
    options.sinks = noisy<tensor<shape<dim<axis::head>>, float, Device>>({sizes.heads}, 2, 4);
    options.soft_cap = 3;
  }
  std::vector<float> results;
  std::vector<index_t> lengths = sizes.prompts;
  for (const index_t more : {0, 1}) {
    for (index_t& length : lengths) length += more;
    const packed_batch<Device> batch(cache, lengths);
    const auto heads = [&](index_t count, unsigned seed) {
      return noisy<head_features<Device>>({batch.size(), count, sizes.head_size}, seed + 10 * more, 2);
    };
    remember(cache, slot, batch, heads(sizes.kv_heads, 3), heads(sizes.kv_heads, 4));
    const auto some = host(attend(cache, slot, batch, heads(sizes.heads, 5), options));
    results.insert(results.end(), some.begin(), some.end());
  }
  return results;
}

void check_attention(const attention_case& sizes, cache_format format) {
  CAPTURE(sizes.heads, sizes.kv_heads, sizes.head_size, sizes.prompts, sizes.window, format);
  // With a smaller cache, a prompt's queries and weights are rounded to f16 too.
  CHECK(
      close(attended<gpu<0>>(sizes, format), attended<cpu>(sizes, format), format == cache_format::f32 ? 1e-4 : 3e-3));
}

template <class Device>
std::vector<float> multiplied(const load_options& how, index_t rows, index_t inputs, index_t outputs) {
  using matrix = tensor<shape<dim<>, dim<>>, float, Device>;
  const linear<dim<>, dim<>, Device> layer(noisy<host_matrix>({outputs, inputs}, 1),
                                           noisy<tensor<shape<dim<>>, float, Device>>({outputs}, 2), how.weights,
                                           how.activations);
  std::vector<float> results = host(layer(noisy<matrix>({rows, inputs}, 3, 0.1F)));
  const auto looked_up = host(layer.lookup(from_values<token_indices<Device>>({2}, ids{token_id(outputs - 1), 0})));
  results.insert(results.end(), looked_up.begin(), looked_up.end());
  return results;
}

template <class Device>
std::vector<float> through_experts(weight_format format, index_t tokens) {
  constexpr index_t experts = 6;
  using hidden = dim<axis::hidden>;
  using up_layer = expert_linear<dim<axis::embed>, hidden, Device>;
  using down_layer = expert_linear<hidden, dim<axis::embed>, Device>;
  using up_weights = tensor<typename up_layer::weight_tensor::shape_type, float, cpu>;
  using down_weights = tensor<typename down_layer::weight_tensor::shape_type, float, cpu>;
  const up_layer up(noisy<up_weights>({experts, 37, 72}, 1), noisy<typename up_layer::bias_tensor>({experts, 37}, 2),
                    format);
  const down_layer down(noisy<down_weights>({experts, 20, 37}, 3), {}, format);

  // No token chooses the first expert, and every one the last.
  std::vector<float> logits = noise(tokens * experts, 4, 1);
  for (index_t token = 0; token < tokens; ++token) {
    logits[token * experts] = -9;
    logits[token * experts + experts - 1] = 1.5F;
  }
  const routing<Device> chosen(from_values<token_features<Device, dim<axis::expert>>>({tokens, experts}, logits), {2});
  return host(chosen.mix(down(up(noisy<token_features<Device>>({tokens, 72}, 5, 0.2F), chosen), chosen)));
}

/// Small kernels in a row, of which some may be fused and some must not be.
template <class Device>
std::vector<float> through_small_kernels(index_t tokens, index_t width) {
  using features = token_features<Device>;
  using norm = normalization<dim<>, Device>;
  const auto weights = [](index_t size) { return noisy<typename norm::parameter>({size}, 1); };
  const norm whole = norm::layer(weights(width), weights(width), 1e-5F);
  const norm of_heads = norm::rms(weights(8), 1e-5F);
  const rotation<Device> turn(arange<token_indices<Device>>({tokens}),
                              noisy<typename rotation<Device>::frequency_tensor>({3}, 2));
  const auto x = noisy<features>({tokens, width}, 3);

  const features y = whole(x * 0.5F + x);
  const features turned = merge_axes<axis::embed, axis::head, axis::head_dim>(turn(of_heads(split_heads(y, 8))));
  const features with_first = turned + slice<axis::token>(turned, {0, 1});
  const features shifted = slice<axis::token>(with_first, {1}) * slice<axis::token>(with_first, {0, -1});
  const features both = cat<axis::token>(activate(activation::silu, shifted), y);
  const auto across = contiguous(transpose<nth<0>, nth<1>>(both + both));
  return host(cast<float>(cast<bf16>(across * 2.0F)));
}

}  // namespace

TEST_CASE("attention on a GPU agrees with cpu", "[gpu][blocks]") {
  const attention_case sizes =
      GENERATE(attention_case{2, 1, 136, {3, 140}}, attention_case{7, 1, 20, {70, 1, 64, 5}},
               attention_case{8, 2, 64, {300, 0, 9}, 40}, attention_case{2, 2, 16, {66, 0, 20}, 0, false, true},
               attention_case{4, 2, 32, {63, 530}, 0, true, true}, attention_case{1, 1, 512, {17}},
               attention_case{1, 1, 520, {5, 64}}, attention_case{64, 64, 8, {1, 300, 2, 2, 3, 1, 1, 1}});
  check_attention(sizes, GENERATE(cache_format::f32, cache_format::f16, cache_format::fp8));
}

TEST_CASE("products on a GPU agree with emulated, for every format and number of rows", "[gpu][blocks]") {
  using enum weight_format;
  const load_options how =
      GENERATE(load_options{f32}, load_options{f16}, load_options{bf16}, load_options{q8}, load_options{q6},
               load_options{q4}, load_options{.activations = activation_format::bf16});
  for (const auto& [inputs, outputs] : {std::pair{37, 67}, {128, 48}, {4168, 17}}) {
    for (const index_t rows : {1, 3, 6, 33}) {
      const bool is_rounded = how.weights == bf16 || how.weights == f16 ? rows > 4 : how.weights != f32 && rows > 32;
      const double bound = !is_rounded || how.weights == stored ? 1e-4 : how.weights == bf16 ? 0.02 : 3e-3;
      CAPTURE(how.weights, how.activations, rows, inputs, outputs);
      CHECK(close(multiplied<gpu<0>>(how, rows, inputs, outputs), multiplied<emulated>(how, rows, inputs, outputs),
                  bound));
    }
  }
}

// Hidden, since it takes the mock a minute.
TEST_CASE("integer weights that are too many to expand at once go in parts", "[gpu][.large]") {
  const load_options how{weight_format::q4};
  const auto actual = multiplied<gpu<0>>(how, 33, 4096, 32'789);
  CHECK(close(actual, multiplied<cpu>(how, 33, 4096, 32'789), 0.1));  // Which rounds its inputs to bytes.
}

TEST_CASE("f16 weights on a GPU take activations beyond the range of f16", "[gpu][blocks]") {
  const linear<dim<>, dim<>, gpu<0>> layer(from_values<host_matrix>({2, 2}, {1, 0.5, -2, 0}), {}, weight_format::f16);
  const auto x =
      from_values<tensor<shape<dim<>, dim<>>, float, gpu<0>>>({5, 2}, {70'000, 200'000, 3, 1, 0, 0, 0, 0, 0, 0});
  CHECK(close<float>(host(layer(x)), {170'000, -140'000, 3.5, -6, 0, 0, 0, 0, 0, 0}, 1e-3));
}

TEST_CASE("experts on a GPU agree with emulated", "[gpu][blocks]") {
  using enum weight_format;
  const weight_format format = GENERATE(f32, bf16, q8, q4);
  for (const index_t tokens : {1, 4, 301}) {
    CAPTURE(format, tokens);
    CHECK(close(through_experts<gpu<0>>(format, tokens), through_experts<emulated>(format, tokens), 1e-4));
  }
}

TEST_CASE("fusing small kernels changes no result", "[gpu][blocks]") {
  for (const auto& [tokens, width] : {std::pair{2, 8}, {9, 24}, {40, 256}, {3, 2400}}) {
    CAPTURE(tokens, width);
    CHECK(close(through_small_kernels<gpu<0>>(tokens, width), through_small_kernels<emulated>(tokens, width), 0.01));
  }
}

TEST_CASE("the threads of a layer's kernels do not race", "[gpu][races]") {
  check_attention({5, 1, 24, {2, 64}, 0, true, true}, cache_format::f16);
  for (const weight_format format : {weight_format::f16, weight_format::q4}) {
    for (const index_t rows : {1, 6})
      CHECK(close(multiplied<gpu<0>>({format}, rows, 72, 24), multiplied<emulated>({format}, rows, 72, 24), 3e-3));
  }
  CHECK(close(through_experts<gpu<0>>(weight_format::q8, 4), through_experts<emulated>(weight_format::q8, 4), 1e-4));
  CHECK(close(through_small_kernels<gpu<0>>(3, 1200), through_small_kernels<emulated>(3, 1200), 0.01));
  CHECK(close(through_small_kernels<gpu<0>>(40, 24), through_small_kernels<emulated>(40, 24), 0.01));
}

TEST_CASE("the threads of a step's kernels do not race", "[gpu][races]") {
  const std::string options = GENERATE(as<std::string>{}, "do_sample,seed=1,top_k=9,top_p=0.9,repetition_penalty=1.3",
                                       "num_beams=2,static_shapes,bucket_width=8") +
                              ",max_new_tokens=2";
  const std::vector<ids> prompts{{5, 9}, {7}};
  check_same(run(load<gpu<0>>("llama"), options, prompts), run(load<cpu>("llama"), options, prompts));
}
