// Networks of your own, made from the parts of a decoder or from nothing, and loaded as any model is.

#include <array>
#include <numbers>

#include <gradus/models.hpp>
#include <gradus/pipeline.hpp>

#include "handmade_checkpoint.hpp"
#include "tables.hpp"

namespace api_0_2::networks {

using namespace tables;

using features = token_features<cpu>;

template <class Family>
auto_model<> registered_model() {
  register_family<Family>();
  const handmade_checkpoint folder(R"({"model_type": ")" + std::string(Family::model_types[0]) + "\"}",
                                   {{"unused", {1}, {0}}});
  return auto_model<>::load(folder.path());
}

/// Gives its two inputs `copies` times.
template <class In, class Out>
linear<In, Out> copying(index_t copies = 1) {
  floats rows;
  for (index_t i = 0; i < copies; ++i) rows.insert(rows.end(), {1, 0, 0, 1});
  return linear<In, Out>(from_values<tensor<shape<Out, In>, float, cpu>>({2 * copies, 2}, rows));
}

/// A decoder of two tokens, which it embeds as {3, 0} and {0, 3}.
inline decoder<> empty_decoder() {
  const token_table<cpu> table = copying<dim<axis::embed>, dim<axis::vocab>>();
  decoder<> net(
      {.model_type = "own", .vocab_size = 2, .hidden_size = 2, .layers = 1, .heads = 1, .kv_heads = 1, .head_size = 2},
      table, embed_norm<cpu>::rms(ones<embed_norm<cpu>::parameter>({2}), 0), table);
  net.scales = {.embedding = 3, .logits = 2, .soft_cap = 4};
  return net;
}

struct with_arithmetic {
  static constexpr auto model_types = std::to_array<std::string_view>({"with_arithmetic"});

  static decoder<> read(const config_file& /*settings*/, const weight_reader<>& /*weights*/) {
    const auto plus = [](float amount) { return [amount](const features& x) -> features { return x + amount; }; };
    decoder<> net = empty_decoder();
    net.blocks.emplace_back(residual_block<>{
        .before_attention = plus(1),
        .attention = [](const features& x, const forward_pass<>& /*pass*/) -> features { return x * 2; },
        .after_attention = plus(3),
        .before_mlp = plus(-1),
        .mlp = [](const features& x) -> features { return x * 4 / x.sizes()[0]; },
        .after_mlp = plus(5),
        .branch_scale = 0.5,
        .is_last = true});
    return net;
  }
};

TEST_CASE("0.2: a decoder applies each part of a block, and its scales") {
  // Attention's branch makes {3, 0} into {8.5, 2.5}. The other makes that {26, 8}, if it sees the last token alone.
  const auto model = registered_model<with_arithmetic>();
  const auto output = model(model.start({{1, 1, 0}}), {.hidden_states = true, .last_hidden_state = true});
  CHECK(to_vector(output.state.hidden_states.at(0)) == floats{3, 0});
  CHECK(to_vector(output.state.hidden_states.at(1)) == floats{26, 8});
  const double normal = 26 / std::sqrt(370);
  CHECK((output.state.last_hidden_state(0, 0, 0) == Approx(normal) && output.state.length(0) == 3));
  CHECK(output.logits(0, 0, 0) == Approx(4 * std::tanh(2 * normal / 4)));
  CHECK(model.unembed(output.state.hidden_states[0])(0, 0, 0) == Approx(4 * std::tanh(1.5)));

  const auto whole = model(model.start({{1, 1, 0}}), {.hidden_states = true, .hidden_for_all_new_tokens = true});
  CHECK(to_vector(whole.state.hidden_states.at(0)) == floats{0, 3, 0, 3, 3, 0});
  auto_model<>::input input = model.start({{1}});
  CHECK(model.read_together(std::array{joint_call<auto_model<>::input>{&input}}, {.hidden_states = true}).size() == 1);
  CHECK(to_vector(input.state.hidden_states.at(0)) == floats{0, 3});
}

/// A decoder of one block, which it calls itself.
struct with_attention final : decoder<> {
  static constexpr auto model_types = std::to_array<std::string_view>({"with_attention"});

  explicit with_attention(decoder<> whole) : decoder(std::move(whole)) {}

  [[nodiscard]] features decode(const forward_pass<>& pass) const override {
    features x = blocks.at(0)(embed(pass), pass);
    pass.keep_hidden_state(x);
    return x;
  }

  static with_attention read(const config_file& /*settings*/, const weight_reader<>& /*weights*/) {
    using outer = dim<axis::embed>;
    using inner = dim<axis::hidden>;
    const auto norm = [](float weight) { return head_norm<cpu>::rms(full<head_norm<cpu>::parameter>({2}, weight), 0); };
    decoder<> net = empty_decoder();
    net.layout.add_attention({.kv_heads = 1, .head_size = 4});
    net.blocks.emplace_back(decoder_attention<>{.layer = {copying<outer, inner>(3), copying<inner, outer>()},
                                                .slot = net.layout.add_attention({.kv_heads = 1, .head_size = 2}),
                                                .query_norm = norm(1),
                                                .key_norm = norm(2),
                                                .rope = rotary_embedding<>({.frequencies = {std::numbers::pi / 2}}),
                                                .options = {.scale = std::log(3.0F) / 8}});
    return with_attention(std::move(net));
  }
};

TEST_CASE("0.2: a decoder's attention normalises, turns and scales") {
  // A quarter turn sets the second token against the first. Its scores are then -4 and 4, and its weights 1 to 3.
  const auto model = registered_model<with_attention>();
  const hidden_tensor<cpu> mixed = model(model.start({{0, 1}}), {.hidden_states = true}).state.hidden_states.at(1);
  CHECK((mixed(0, 0, 0) == Approx(0.75) && mixed(0, 0, 1) == Approx(2.25)));
}

/// Its logits are twice the sum of its payload and of the last token, one-hot.
struct listening final : model_network<> {
  static constexpr auto model_types = std::to_array<std::string_view>({"listening"});

  static listening read(const config_file& /*settings*/, const weight_reader<>& /*weights*/) {
    return listening({.model_type = "listening",
                      .vocab_size = 4,
                      .hidden_size = 4,
                      .layers = 1,
                      .heads = 1,
                      .kv_heads = 1,
                      .head_size = 4,
                      .payload_positions = 1});
  }

  using model_network::model_network;

  [[nodiscard]] cache_layout encoder_layout() const override { return {1, 1, 6}; }

  void encode(const forward_pass<>& pass) const override {
    CHECK(pass.cache.layout(0).head_size == 6);
    const auto heard = from_values<head_features<cpu>>({1, 1, config.head_size},
                                                       to_vector(checked<tensor<any_shape, float, cpu>>(pass.payload)));
    remember(*pass.encoded, 0, pass.batch, heard, heard);
  }

  [[nodiscard]] features decode(const forward_pass<>& pass) const override {
    const features own = one_hot<dim<axis::embed>>(pass.ids, 4);
    pass.keep_hidden_state(own);
    const features last = pass.only_wanted(own);
    const auto heard = attend(*pass.encoded, 0, pass.of_wanted().batch, split_heads(last, 4), {.causal = false});
    const features sum = last + rename<axis::hidden, axis::embed>(merge_heads(heard));
    CHECK(sum.sizes()[0] == pass.batch.rows());
    pass.keep_hidden_state(sum);
    return sum;
  }

  [[nodiscard]] features final_norm(const features& x) const override { return x * 2; }

  [[nodiscard]] token_features<cpu, dim<axis::vocab>> unembed(const features& x) const override {
    return rename<axis::embed, axis::vocab>(x);
  }
};

TEST_CASE("0.2: a network reads each prompt's payload") {
  const auto payload_of = [](const floats& values) -> prompt_payload {
    return from_values<tensor<shape<dim<>>, float, cpu>>({4}, values);
  };
  const std::vector payloads{payload_of({0, 0, 5, 0}), payload_of({0, 0, 0, 7})};
  const sequences<> bare{{0, 1}, {0}};
  sequences<> prompts = bare.with_payloads(payloads);
  CHECK((prompts.has_payloads() && !bare.has_payloads()));

  const auto model = registered_model<listening>();
  const auto output = model(model.start(prompts), {.hidden_states = true});
  CHECK(to_vector(output.logits) == floats{0, 2, 10, 0, 2, 0, 0, 14});
  CHECK(to_vector(output.state.hidden_states.at(0)) == floats{0, 1, 0, 0, 1, 0, 0, 0});
  prompts.reorder(row_list{1});
  CHECK(to_vector(checked<tensor<any_shape, float, cpu>>(prompts.payload(0))) == floats{0, 0, 0, 7});

  const generation_options one{.max_new_tokens = 1};
  CHECK(generate(model, bare, one, {.payloads = payloads}).sequences[1][0].ids == id_list{3});
  CHECK(pipeline<>(model, digit_words())("0", one, {.payloads = {payloads[0]}}) == "2");
  const generation_plan<> plan = plan_generation(model, bare, one, {.payloads = payloads});
  CHECK(plan.payloads.size() == 2);
  CHECK(plan.start(model, bare).tokens.has_payloads());
  CHECK_FAILS(model(plan.start(model, bare, {.max_bytes = 1})), limit_exceeded);
  CHECK_FAILS(model.start(bare), invalid_argument, "payload");
}

}  // namespace api_0_2::networks
