// Public since 0.2: layers with sizes, recurrent layers and experts, and the parts from which a family is made.

#include <cmath>

#include <gradus/models.hpp>

#include "fixtures.hpp"

namespace api_0_2_families {

using api_0_1::checkpoint;
using api_0_1::row_list;
using features = dim<axis::embed>;
using inner_features = dim<axis::hidden>;

template <class In, class Out>
linear<In, Out, cpu> adding() {
  return linear<In, Out, cpu>(ones<tensor<shape<Out, In>, float, cpu>>());
}

TEST_CASE("0.2: layers with their sizes in their types") {
  using sizes = attention_sizes<3, 2, 1, 4>;
  static_assert(sizes::heads == 2 && sizes::kv_heads == 1 && sizes::head_size == 4 && sizes::embed::size == 3);
  static_assert(sizes::queries::size == 8 && sizes::keys_and_values::size == 8 && sizes::all::size == 16);
  static_assert(cache_on<sized_cache<1, 4>, cpu>);
  sized_cache<1, 4, cpu> cache(1, 1);
  const packed_batch<cpu> batch(cache, row_list{1});
  const auto x = ones<token_features<cpu, sizes::embed>>({1, 3});
  const self_attention<cpu, sizes> own{adding<sizes::embed, sizes::all>(), adding<sizes::queries, sizes::embed>()};
  const head_features<cpu, 2, 4> queries = own.project(x, cache.layout(0)).queries;
  const self_attention<cpu, sizes>::features y = own(x, cache, 0, batch);
  CHECK(y(0, 0) == 8 * 3);
  const cross_attention<cpu, sizes> other{adding<sizes::embed, sizes::queries>(),
                                          adding<sizes::embed, sizes::keys_and_values>(), own.out};
  const cross_attention<cpu, sizes>::features encoded = x * 2;
  other.read(encoded, cache, 0, batch);
  CHECK(other(x, cache.fork(), 0, batch)(0, 0) == 8 * 6);

  // A sink with the key's capped score takes half the weight.
  const attention_options<cpu> how{.soft_cap = 1, .sinks = ones<tensor<shape<dim<axis::head>>, float, cpu>>({2})};
  CHECK(attend(cache, 0, batch, queries, how)(0, 1, 0) == Approx(3));

  using half = dim<axis::hidden, 5>;
  using whole = dim<axis::hidden, 10>;
  const feed_forward<cpu, sizes::embed, half, whole> mlp{adding<sizes::embed, whole>(), adding<half, sizes::embed>(),
                                                         activation::relu};
  CHECK(mlp(x)(0, 0) == 5 * 3 * 3);
  CHECK(activate_gated(activation::relu, mlp.up(x))(0, 4) == 9);
}

TEST_CASE("0.2: recurrent layers") {
  state_layout layout;
  CHECK(layout.empty());
  const causal_convolution<features> convolve(
      layout, from_values<tensor<shape<features, dim<>>, float, cpu>>({1, 2}, {10.0F, 1.0F}));
  const gated_delta_rule<cpu> recur(layout, 1, 1, 1);
  CHECK(layout.add_recurrent(5) == 2);
  CHECK(layout.add_attention(attention_layout{.kv_heads = 1, .head_size = 2, .window = 3}) == 0);
  kv_cache<cpu> cache(layout, 1);
  const packed_batch<cpu> batch(cache, row_list{2});
  const auto x = from_values<token_features<cpu>>({2, 1}, {2.0F, 6.0F});
  CHECK(to_vector(convolve(x, cache, batch)) == std::vector<float>{2, 26});

  // The state goes from 0 half of the way to 2, fades to 0.5, and goes half of the way to 6.
  const auto units = ones<head_features<cpu>>({2, 1, 1});
  const auto halves = full<token_features<cpu, dim<axis::head>>>({2, 1}, 0.5);
  const gated_delta_rule<cpu>::inputs given{
      .queries = units, .keys = units, .values = split_heads(x, 1), .decays = halves, .rates = halves};
  CHECK(to_vector(recur(given, cache, batch)) == std::vector<float>{1, 3.25F});
  cache.truncate(row_list{1});
  CHECK(cache.length(0) == 0);
}

TEST_CASE("0.2: a layout from sizes, and frequencies for each token") {
  CHECK(state_layout(cache_layout{2, 1, 4}).add_attention({1, 4}) == 2);
  CHECK(
      (attention_layout{1, 2, 3} == attention_layout{1, 2, 3} && attention_layout{1, 2, 3} != attention_layout{1, 2}));

  const auto each = from_values<rotation<>::token_frequencies>({2, 1}, {1, 2});
  const auto turned =
      rotation<>(ones<token_indices<cpu>>({2}), each)(from_values<head_features<cpu>>({2, 1, 2}, {1, 0, 1, 0}));
  CHECK((turned(0, 0, 1) == Approx(std::sin(1)) && turned(1, 0, 1) == Approx(std::sin(2))));
}

TEST_CASE("0.2: experts") {
  using each = dim<axis::expert>;
  routing<cpu> chosen(from_values<token_features<cpu, each>>({1, 3}, {5.0F, 0.0F, 5.0F}),
                      routing_options{.experts_per_token = 2, .normalized = true});
  CHECK(to_vector(chosen.ids()) == std::vector{0, 2});
  chosen.scale(from_values<tensor<shape<each>, float, cpu>>({3}, {2.0F, 0.0F, 4.0F}));
  CHECK(to_vector(chosen.weights()) == std::vector<float>{1, 2});

  // Expert e gives 2e and 2e + 1.
  const expert_linear<features, inner_features> up(
      arange<tensor<shape<each, inner_features, features>, float, cpu>>({3, 2, 1}));
  const auto x = ones<token_features<cpu>>({1, 1});
  const expert_features<cpu, inner_features> both = up(x, chosen);
  CHECK(to_vector(chosen.mix(both)) == std::vector<float>{8, 11});
  const mixture_of_experts<cpu> mixture{
      .router = linear<features, each>(arange<tensor<shape<each, features>, float, cpu>>({3, 1})),
      .up = up,
      .down = expert_linear<inner_features, features>(
          ones<tensor<shape<each, features, inner_features>, float, cpu>>({3, 1, 1})),
      .function = activation::relu,
      .options = {.experts_per_token = 1}};
  CHECK((mixture(x)(0, 0) == 4 * 5 && mixture(x, chosen)(0, 0) == 2 * 4 * 5));

  // In bf16, 1.001 is 1.
  using layer = expert_linear<features, inner_features>;
  const layer::weight_tensor fine = full<tensor<shape<each, inner_features, features>, float, cpu>>({3, 1, 1}, 1.001F);
  CHECK(layer(fine, arange<layer::bias_tensor>({3, 1}))(x, chosen)(0, 1, 0) == Approx(3.001));
  CHECK(layer(fine, {}, weight_format::bf16)(x * 1.001F, chosen)(0, 0, 0) == 1.001F);
  CHECK(layer(fine, {}, weight_format::bf16, activation_format::bf16)(x * 1.001F, chosen)(0, 0, 0) == 1);
}

/// The tiny Llama, spelt out.
struct spelt_out {
  static constexpr auto model_types = std::to_array<std::string_view>({"llama"});

  template <class Device>
  static decoder<Device> read(const config_file& settings, const weight_reader<Device>& weights) {
    const decoder_config config = read_decoder_config(settings, decoder_defaults{.rope = rope_defaults{.theta = 1e4}});
    decoder_reader net(config, weights, decoder_style{.norms = norm_kind::rms, .body = "model"});
    for (index_t i = 0; i < net.layers(); ++i) {
      const weight_reader<Device> layer = net.body.at("layers.", i);
      decoder_attention<Device> attention =
          net.attention(layer.at("self_attn"), attention_style{.input_bias = true, .output_bias = true});
      attention.rope = rotary_embedding<Device>(read_rope_config(settings, config.sizes.head_size));
      const sequence_layer<Device> mixing = [=](const token_features<Device>& x, const forward_pass<Device>& pass) {
        const typename decoder_attention<Device>::projections parts = attention.project(x, pass);
        return attention.output(attention.attend(parts, pass));
      };
      const token_layer<Device> mlp = net.mlp(net.layer(i).at("mlp"), mlp_style{.biased = true});
      const residual_block<Device> block{
          .before_attention = layer.rms_norm("input_layernorm", config.sizes.hidden_size, config.epsilon),
          .attention = mixing,
          .before_mlp = net.norm(layer, "post_attention_layernorm"),
          .mlp = mlp};
      i == 0 ? net.add_block(block) : net.add(block);
    }
    return net.finish(decoder_scales{.logits = 2});
  }
};

/// The same in short. It turns by the reader's `rope` itself, and halves its branches where its layers double them.
struct in_short {
  static constexpr auto model_types = std::to_array<std::string_view>({"llama"});

  static decoder<> read(const config_file& settings, const weight_reader<>& weights) {
    decoder_reader<> net(read_decoder_config(settings), weights);
    for (index_t i = 0; i < net.layers(); ++i) {
      decoder_attention<> attention =
          net.attention(net.layer(i).at("self_attn"), {.input_bias = true, .output_bias = true});
      attention.rope.reset();
      const auto mixing = [attention, rope = net.rope](const token_features<cpu>& x, const forward_pass<>& pass) {
        const auto [queries, keys, values] = attention.project(x, pass);
        return attention.output(attention.attend({rope(queries, pass), rope(keys, pass), values}, pass)) * 2;
      };
      const auto mlp = [layer = net.mlp(net.layer(i).at("mlp"), {.biased = true})](const token_features<cpu>& x) {
        return layer(x) * 2;
      };
      net.add(mixing, mlp, 0.5);
    }
    return net.finish();
  }
};

TEST_CASE("0.2: a family") {
  static_assert(model_family<spelt_out, cpu> && std::derived_from<decoder<cpu>, model_network<cpu>>);
  const auto logits_of = [](const auto& model) { return model(model.start({{5, 6, 7}})).logits; };
  const auto ours = logits_of(pretrained<families::llama, cpu>::load(checkpoint("llama")));
  CHECK(to_vector(logits_of(pretrained<spelt_out>::load(checkpoint("llama")))) == to_vector(ours * 2));
  CHECK(allclose(logits_of(pretrained<in_short>::load(checkpoint("llama"))), ours));
  const auto adapted = llama<cpu>::load(checkpoint("llama"), {.adapter = checkpoint("lora")});
  CHECK(to_vector(logits_of(adapted)) != to_vector(ours));

  const config_file settings(checkpoint("phi3-long") / "config.json");
  CHECK((settings.has("hidden_size") && settings.is_null("sliding_window") && settings.has_items("rope_parameters")));
  CHECK(settings.size(settings.key_or_alias("width", "hidden_size")) == settings.get<index_t>("hidden_size"));
  CHECK(rope_settings(settings).numbers("long_factor") == settings.section("rope_parameters").numbers("long_factor"));
  CHECK(read_activation(settings, "hidden_act", "relu") == activation::silu);
  const rope_config rope = read_rope_config(settings, read_head_size(settings, 24, "num_attention_heads"));
  CHECK((rope.scaling->length == 128 && rope.scaling->rereads && rope.frequencies_at(129)[0] == 1 / 1.5));
  CHECK_THROWS_AS(require_plain_attention(config_file(checkpoint("mistral") / "config.json"), false), failure);
}

template <class... Families>
constexpr bool are_families = (model_family<Families> && ...);

static_assert(
    are_families<families::bart, families::gemma, families::gemma4, families::gpt2, families::gpt_neox,
                 families::gpt_oss, families::granite, families::lfm2, families::ministral3, families::mixtral,
                 families::phi3, families::qwen3_5, families::qwen3_moe, families::smollm3, families::t5>);

}  // namespace api_0_2_families
