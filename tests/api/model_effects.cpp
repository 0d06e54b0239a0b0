// What the layers of 0.1.0 and the options of its models do.

#include <stop_token>

#include <gradus/models.hpp>

#include "support/files.hpp"
#include "tables.hpp"

namespace api_0_2::model_effects {

using namespace tables;

TEST_CASE("0.1: layers, away from their fixed points") {
  using embedding = dim<axis::embed>;
  const auto x = from_values<token_features<cpu>>({1, 2}, {-1, 7});
  CHECK(normalization<embedding>::rms(ones<normalization<embedding>::parameter>({2}), 0)(x)(0, 1) == Approx(1.4));
  CHECK(activate(activation::relu, x)(0, 0) == 0);
  CHECK(activate(activation::gelu, x)(0, 0) == Approx(-0.158655).margin(2e-5));
  CHECK(activate(activation::gelu_tanh, x)(0, 0) == Approx(-0.158808).margin(2e-5));
  CHECK(activate(activation::silu, x)(0, 0) == Approx(-0.268941).margin(2e-5));
  const rotation<> turn(ones<token_indices<cpu>>({1}), ones<rotation<>::frequency_tensor>({1}), 2);
  CHECK(turn(from_values<head_features<cpu>>({1, 1, 2}, {1, 0}))(0, 0, 1) == Approx(2 * std::sin(1)));

  // The keys and values are 0 and 1. With a scale of log 3, a query of 1 weighs them 1 to 3.
  kv_cache<cpu> cache(cache_layout{1, 1, 1}, 1);
  const packed_batch<cpu> batch(cache, row_list{2});
  const auto steps = arange<head_features<cpu>>({2, 1, 1});
  const auto queries = ones<head_features<cpu>>({2, 1, 1});
  remember(cache, 0, batch, steps, steps);
  const float scale = std::log(3.0F);
  CHECK(attend(cache, 0, batch, queries, {.scale = scale})(0, 0, 0) == 0);
  CHECK(attend(cache, 0, batch, queries, {.scale = scale, .causal = false})(0, 0, 0) == Approx(0.75));
  CHECK(attend(cache, 0, batch, queries, {.scale = scale, .window = 1})(1, 0, 0) == 1);
  const auto bias = from_values<tensor<shape<dim<axis::head>, dim<>>, float, cpu>>({1, 3}, {scale, 0.0F, 0.0F});
  CHECK(attend(cache, 0, batch, queries, {.scale = 0, .relative_bias = bias})(1, 0, 0) == Approx(0.25));

  using inner = dim<axis::hidden>;
  const feed_forward<> gated{
      .up = linear<embedding, inner>(from_values<tensor<shape<inner, embedding>, float, cpu>>({2, 1}, {2, 3})),
      .down = linear<inner, embedding>(ones<tensor<shape<embedding, inner>, float, cpu>>({1, 1})),
      .function = activation::relu,
      .gated = true};
  CHECK(gated(ones<token_features<cpu>>({1, 1}))(0, 0) == 6);

  kv_cache<cpu> tiny(cache_layout{1, 1, 1}, 1, {.max_bytes = 1});
  CHECK_THROWS_AS(tiny.grow(row_list{1}), failure);
}

TEST_CASE("0.1: formats of weights and of the cache") {
  const auto logits = [](weight_format format) {
    const auto model = auto_model<>::load(checkpoint("llama"), {.weights = format});
    return model(model.start({{5, 6, 7}})).logits;
  };
  const auto error = [&](weight_format format) { return sum(pow(logits(format) - logits(weight_format::f32), 2))(); };
  using enum weight_format;
  CHECK(
      (0 < error(f16) && error(f16) < error(bf16) && 0 < error(q8) && error(q8) < error(q6) && error(q6) < error(q4)));
  const auto logprobs = [](const generation_options& options) {
    return score(auto_model<>::load(checkpoint("llama")), {{5, 6}}, {{7, 8}}, options)[0].logprobs;
  };
  CHECK((logprobs({.kv_cache_f16 = true}) != logprobs({}) && logprobs({.kv_cache_fp8 = true}) != logprobs({})));
}

TEST_CASE("0.1: options of loading, and of a model's call") {
  const support::scratch_folder folder;
  for (const char* file : {"config.json", "model.safetensors"})
    std::filesystem::copy(checkpoint("llama") / file, folder.path());
  folder.write("generation_config.json", R"({"do_sample": true})");
  const auto model = auto_model<>::load(folder.path());
  CHECK(model.default_options().do_sample == true);
  CHECK(!auto_model<>::load(folder.path(), {.generation_config = false}).default_options().do_sample);
  CHECK_FAILS((llama<cpu, pinned{.vocab = 68}>::load(folder.path())), shape_mismatch);

  const std::stop_source stopped;
  stopped.request_stop();
  CHECK_FAILS(model(model.start(sequences<>{id_list(300, 5)}), {.cancel = stopped.get_token()}), cancelled);
}

}  // namespace api_0_2::model_effects
