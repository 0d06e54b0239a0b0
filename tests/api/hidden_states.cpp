// Hidden states in the steps of a loop, and the two methods that read them.

#include <gradus/pipeline.hpp>

#include "tables.hpp"

namespace api_0_2::hidden_states {

using namespace tables;

/// Its logits are always `halving`. Its early layers hold other logits, and its last hidden state is the token,
/// one-hot.
struct layered_model {
  struct state : no_state {
    std::vector<hidden_tensor<cpu>> hidden_states{};
    hidden_tensor<cpu> last_hidden_state{};
  };
  using input = model_input<sequences<>, state>;

  model_config sizes{.model_type = "layered", .vocab_size = 4, .hidden_size = 4, .layers = 2};

  [[nodiscard]] const model_config& config() const { return sizes; }
  [[nodiscard]] static special_token_ids special_tokens() { return {}; }
  [[nodiscard]] static input start(const sequences<>& prompts) { return {prompts}; }
  [[nodiscard]] static logit_tensor<cpu> unembed(const hidden_tensor<cpu>& x) {
    return rename<axis::embed, axis::vocab>(x);
  }
  [[nodiscard]] static logit_tensor<cpu> head(const hidden_tensor<cpu>& x) { return unembed(x * 2); }

  auto operator()(input in, const forward_options& how = {}) const {
    const index_t positions = how.hidden_for_all_new_tokens ? in.tokens.length(0) : how.positions;
    const hidden_tensor<cpu> last = one_hot<dim<axis::embed>>(slice<axis::seq>(in.tokens.tokens(), {-positions}), 4);
    const auto everywhere = [&](const floats& row) -> hidden_tensor<cpu> {
      return last * 0 + from_values<hidden_tensor<cpu>>({1, 1, 4}, row);
    };
    state inside;
    if (how.hidden_states)
      inside.hidden_states = {everywhere(logs({0.7, 0.1, 0.1, 0.1})), everywhere(logs({0.5, 0.3, 0.05, 0.15})),
                              everywhere(halving)};
    if (how.last_hidden_state) inside.last_hidden_state = last;
    return model_output{unembed(everywhere(halving)), in.tokens, inside};
  }
};

inline id_list text_of(const generation_options& options, const generation_hooks<>& hooks = {}) {
  return generate(layered_model{}, sequences<>{{0}}, laid_over(options, {.max_new_tokens = 2}), hooks)
      .sequences[0][0]
      .ids;
}

TEST_CASE("0.2: a step reads the hidden states that it asks for") {
  const hidden_request all =
      hidden_request{.hidden_states = true} | hidden_request{.last_hidden_state = true, .whole_prompt = true};
  CHECK((all.hidden_states && all.last_hidden_state && all.whole_prompt && all.any() && !hidden_request{}.any()));

  int calls = 0;
  const auto look = [&](const sequences<>& /*context*/, const scores<>& values) {
    const hidden_outputs<>& inside = values.hidden();
    CHECK((inside.hidden_states.size() == 3 && to_vector(inside.last_hidden_state) == floats{0, 1, 0, 0, 0, 0, 1, 0}));
    CHECK((inside.unembed(inside.last_hidden_state)(0, 0, 1) == 1 &&
           inside.head(inside.last_hidden_state)(0, 0, 1) == 2));
    CHECK(values.with_values(row_of(falling)).hidden().hidden_states.size() == 3);
    CHECK(select_rows(values, row_list{0, 0}).hidden().last_hidden_state.sizes() == extents{2, 2, 4});
    ++calls;
    return values.dense();
  };
  const layered_model model;
  generate(model, sequences<>{{1, 2}}, {.max_new_tokens = 1}, {.processor = look, .hidden = all});
  pipeline(model, digit_words())("12", {.max_new_tokens = 1}, {.processor = look, .hidden = all});
  CHECK(calls == 2);
  CHECK_FAILS(text_of({}, {.processor = look}), unsupported);

  hidden_request told;
  const auto note = [&](const draft_request<>& request) {
    told = request.hidden;
    return id_list{};
  };
  text_of({.max_new_tokens = 4}, {.draft = note, .hidden = {.last_hidden_state = true}});
  CHECK((told.last_hidden_state && !told.hidden_states));
}

TEST_CASE("0.2: DoLa") {
  // Since layer 0, token 1 has gained most, by a factor of 2.5. Since layer 1 it is token 2, by 3.
  const layered_model model;
  const auto output = model(model.start({{0}}), {.hidden_states = true});
  CHECK(dola(row_list{0})(output.tokens, scores_of(model, output))(0, 1) == Approx(std::log(2.5)));
  CHECK(text_of({}) == id_list{0, 0});
  CHECK(text_of({.dola_layers = layer_choice::low}) == id_list{1, 1});
  CHECK(text_of({.dola_layers = layer_choice::high}) == id_list{2, 2});
  const layer_choice second(row_list{1});
  const layer_choice::source from = second.part;
  CHECK((from == layer_choice::listed && text_of({.dola_layers = second}) == id_list{2, 2}));
}

TEST_CASE("0.2: contrastive search") {
  // A token that has occurred loses alpha, and each has 1 - alpha times its probability.
  CHECK(text_of({.top_k = 3, .penalty_alpha = 0.1}) == id_list{0, 0});
  CHECK(text_of({.top_k = 2, .penalty_alpha = 0.6}) == id_list{1, 0});
  const auto make = [](strategy_steps<> steps) { return contrastive_search<>(std::move(steps), 3, 0.6); };
  CHECK(text_of({}, {.strategy = make}) == id_list{1, 2});
  CHECK((make({}).traits().max_rows == 3 && make({}).traits().hidden.whole_prompt));
}

}  // namespace api_0_2::hidden_states
