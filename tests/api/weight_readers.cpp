// Reading layers from a checkpoint, for a family of your own.

#include <gradus/models.hpp>

#include "handmade_checkpoint.hpp"
#include "tables.hpp"

namespace api_0_2::weight_readers {

using namespace tables;

using outer = dim<axis::embed>;
using inner = dim<axis::hidden>;

inline token_features<cpu> token_of(const floats& values) {
  return from_values<token_features<cpu>>({1, values.size()}, values);
}

TEST_CASE("0.2: a weight reader finds tensors, and makes linear layers") {
  const handmade_checkpoint folder("{}", {{"net.a.weight", {2, 2}, {1, 2, 3, 4}},
                                          {"net.a.bias", {2}, {10, 20}},
                                          {"net.b.weight", {1, 2}, {5, 6}},
                                          {"net.fine.weight", {1, 2}, {1.001F, 0}}});
  const weight_reader<> root(folder.path(), {.weights = weight_format::bf16});
  const weight_reader<> net = root.at_first({"other", "net"}, "a.weight");
  CHECK(
      (net.name_of("a") == "net.a" && net.has("a.bias") && !net.has("b.bias") && net.first_of({"c", "b", "a"}) == "b"));
  CHECK(to_vector(net.values<shape<dim<unnamed, 2>>>("a.bias")) == floats{10, 20});
  CHECK_FAILS(net.values<shape<dim<>>>("a.bias", {3}), shape_mismatch, "net.a.bias");

  const token_features<cpu> x = token_of({1, 0});
  CHECK(to_vector(net.linear<dim<axis::embed, 2>, dim<axis::hidden, 2>>("a")(x)) == floats{1, 3});
  CHECK(to_vector(net.linear<outer, inner>(2, {{"a", 2}}, linear_style{.transposed = true})(x)) == floats{1, 2});
  const linear_part b{.name = "b", .outputs = 1, .lacks_bias = true};
  const auto both = net.up_projection(2, {{"a", 2}, b}, {.biased = true});
  CHECK(to_vector(both(x)) == floats{11, 23, 5});
  CHECK(net.down_projection(2, b)(ones<token_features<cpu, inner>>({1, 2}))(0, 0) == 11);
  CHECK(net.up_projection(2, {{"fine", 1}})(x)(0, 0) == 1);
  CHECK(net.up_projection(2, {{"fine", 1}}, {.exact = true})(x)(0, 0) == 1.001F);
}

TEST_CASE("0.2: a weight reader makes tables, norms, convolutions and experts") {
  const handmade_checkpoint folder("{}", {{"table.weight", {2, 2}, {1, 2, 3, 4}},
                                          {"head.weight", {2, 2}, {5, 6, 7, 8}},
                                          {"norm.weight", {2}, {2, 3}},
                                          {"norm.bias", {2}, {10, 20}},
                                          {"conv.weight", {1, 1, 2}, {10, 1}},
                                          {"conv.bias", {1}, {100}},
                                          {"0.up.weight", {1, 2}, {1, 2}},
                                          {"1.up.weight", {1, 2}, {3, 4}},
                                          {"stack", {2, 1, 2}, {5, 6, 7, 8}},
                                          {"stack_bias", {2, 1}, {10, 20}}});
  const weight_reader<> root(folder.path());
  const token_features<cpu> x = token_of({1, 0});
  const token_table<cpu> table = root.table("table", 2, 2);
  const model_config sizes{.model_type = "own", .vocab_size = 2, .hidden_size = 2};
  CHECK(to_vector(table.lookup(ones<token_indices<cpu>>({1}))) == floats{3, 4});
  CHECK(to_vector(root.table_beside("head", false, table, "table", sizes)(x)) == floats{5, 7});
  CHECK(to_vector(root.table_beside("absent", true, table, "table", sizes)(x)) == floats{1, 3});

  const embed_norm<cpu> norm = root.layer_norm("norm", 2, 0);
  CHECK(to_vector(norm(x)) == floats{12, 17});
  CHECK(to_vector(root.rms_norm("norm", 2, 0, 1)(token_of({4, 4}))) == floats{3, 4});

  state_layout layout;
  const auto convolve = root.convolution<outer>(layout, "conv", 1, 2, true);
  kv_cache<cpu> cache(layout, 1);
  const packed_batch<cpu> batch(cache, row_list{2});
  CHECK(to_vector(convolve(from_values<token_features<cpu>>({2, 1}, {2, 6}), cache, batch)) == floats{102, 126});

  const routing<cpu> second(arange<token_features<cpu, dim<axis::expert>>>({1, 2}), {.experts_per_token = 1});
  CHECK(root.experts<outer, inner>(2, 2, {{"up", 1}})(x, second)(0, 0, 0) == 3);
  CHECK(root.stacked_experts<outer, inner>(2, 2, {"stack", 1}, {.biased = true})(x, second)(0, 0, 0) == 27);
}

TEST_CASE("0.2: a decoder reader follows the styles that it is given") {
  const floats eight{1, 0, 2, 0, 3, 0, 4, 0};
  floats sixteen = eight;
  sixteen.insert(sixteen.end(), eight.begin(), eight.end());
  const handmade_checkpoint folder(
      R"({"model_type": "own", "vocab_size": 2, "hidden_size": 2, "intermediate_size": 9, "num_hidden_layers": 2,
          "num_attention_heads": 1, "hidden_act": "relu", "rms_norm_eps": 0})",
      {{"net.words.weight", {2, 2}, {1, 2, 3, 4}},
       {"out.weight", {2, 2}, {5, 6, 7, 8}},
       {"net.last.weight", {2}, {2, 3}},
       {"net.last.bias", {2}, {10, 20}},
       {"net.all.weight", {8, 2}, sixteen},
       {"net.back.weight", {2, 2}, {1, 2, 3, 4}},
       {"net.q_norm.weight", {2}, {4, 4}},
       {"net.k_norm.weight", {2}, {5, 5}},
       {"net.g.weight", {1, 2}, {2, 0}},
       {"net.u.weight", {1, 2}, {3, 0}},
       {"net.d.weight", {2, 1}, {1, 10}},
       {"net.experts.gate_up_proj", {2, 2, 2}, eight},
       {"net.experts.down_proj", {2, 2, 1}, {1, 2, 3, 4}}});
  const decoder_config config = read_decoder_config(config_file(folder.path() / "config.json"));
  const decoder_reader<>::weights root(folder.path());
  decoder_style style{
      .norms = norm_kind::offset_rms, .body = "net", .embedding = "words", .final_norm = "last", .head = "out"};
  decoder_reader<> net(config, root, style);
  const token_features<cpu> x = token_of({1, 0});
  const auto level = ones<head_features<cpu>>({1, 1, 2});
  CHECK((net.config.sizes.layers == 2 && net.layer(1).name_of("a") == "net.layers.1.a"));
  CHECK(to_vector(net.norm_of_heads(net.body, "last", 2)(level)) == floats{3, 4});
  CHECK(to_vector(net.norm<dim<axis::head_dim>>(net.body, "last", 2)(level)) == floats{3, 4});

  CHECK(net.layout().add_attention({.kv_heads = 1, .head_size = 4}) == 0);
  const decoder_attention<> attention = net.attention(
      net.body, {.window = 3, .head_norms = true, .queries_per_head = 2, .fused = "all", .output = "back"});
  CHECK((attention.slot == 1 && attention.rope && to_vector(attention.layer.in(x)) == floats{1, 2, 3, 4, 1, 2, 3, 4}));
  CHECK((attention.query_norm.value()(level)(0, 0, 0) == 5 && attention.key_norm.value()(level)(0, 0, 0) == 6));
  CHECK(to_vector(attention.output(level)) == floats{3, 7});
  // Equal scores give the mean of the values in the window, whose first features are 2, 4 and 6.
  kv_cache<cpu> cache(net.layout(), 1);
  const packed_batch<cpu> batch(cache, row_list{4});
  const auto values = arange<head_features<cpu>>({4, 1, 2});
  remember(cache, attention.slot, batch, values, values);
  CHECK(attend(cache, attention.slot, batch, values * 0, attention.options)(3, 0, 0) == Approx(4));

  CHECK(to_vector(net.mlp(net.body, {.size = 1, .gate = "g", .up = "u", .down = "d"})(x)) == floats{6, 60});
  // The router prefers expert 1, whose gate gives 3 and whose other half gives 4.
  const routing_options one{.experts_per_token = 1, .normalized = true};
  CHECK(to_vector(net.router(net.body, "back", 2, one)(x)) == floats{1, 3});
  CHECK(to_vector(net.experts(net.body, "back", 2, one, {.size = 1})(x)) == floats{36, 48});

  const decoder<> ends = net.finish({.logits = 2});
  CHECK((to_vector(ends.final_norm(token_of({4, 4}))) == floats{3, 4} && to_vector(ends.unembed(x)) == floats{10, 14}));
  style.norms = norm_kind::layer;
  CHECK(to_vector(decoder_reader<>(config, root, style).finish().final_norm(x)) == floats{12, 17});
}

}  // namespace api_0_2::weight_readers
