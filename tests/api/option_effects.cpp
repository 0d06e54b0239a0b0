// What each option and hook of `generate` in 0.1.0 does.

#include <algorithm>
#include <stop_token>

#include "tables.hpp"

namespace api_0_2::option_effects {

using namespace tables;

TEST_CASE("0.1: each option changes a greedy text") {
  CHECK(greedy_text("") == id_list{0, 0, 0});
  CHECK(greedy_text("max_length=3") == id_list{0, 0});
  CHECK(greedy_text("max_iterations=2") == id_list{0, 0});
  CHECK(greedy_text("max_time=1e-9") == id_list{0});
  CHECK(greedy_text("eos_token_id=[0]") == id_list{0});
  CHECK(greedy_text("eos_token_id=[0],ignore_eos_token") == id_list{0, 0, 0});
  CHECK(greedy_text("eos_token_id=[0],min_new_tokens=2") == id_list{1, 1, 0});
  CHECK(greedy_text("eos_token_id=[0],min_length=2") == id_list{1, 0});
  CHECK(greedy_text("repetition_penalty=2") == id_list{0, 1, 0});
  CHECK(greedy_text("encoder_repetition_penalty=3") == id_list{2, 2, 2});
  CHECK(greedy_text("frequency_penalty=0.6") == id_list{0, 0, 1});
  CHECK(greedy_text("presence_penalty=1.5") == id_list{0, 1, 0});
  CHECK(greedy_text("no_repeat_ngram_size=1") == id_list{0, 1, 3});
  CHECK(greedy_text("encoder_no_repeat_ngram_size=1", {0}) == id_list{1, 1, 1});
  CHECK(greedy_text("bad_words_ids=[[0,0]]") == id_list{0, 1, 0});
  CHECK(greedy_text("sequence_bias=[[[2],5]]") == id_list{2, 2, 2});
  CHECK(greedy_text("suppress_tokens=[0]") == id_list{1, 1, 1});
  CHECK(greedy_text("begin_suppress_tokens=[0]") == id_list{1, 0, 0});
  CHECK(greedy_text("forced_bos_token_id=2") == id_list{2, 0, 0});
  CHECK(greedy_text("forced_eos_token_id=[3]") == id_list{0, 0, 3});
  CHECK_THROWS_AS(greedy_text("max_input_length=1", {2, 2}), failure);
  CHECK_FAILS(greedy_text("threads=-1"), invalid_argument, "threads");
  CHECK_THROWS_AS(check_options(counter(), {.num_beams = 0}), failure);
}

TEST_CASE("0.1: each option changes what is drawn") {
  CHECK(seen("top_k=0") == id_set{0, 1, 2, 3});
  CHECK(seen("temperature=0.01") == id_set{0});
  CHECK(seen("top_k=2") == id_set{0, 1});
  CHECK(seen("top_p=0.8") == id_set{0, 1, 2});
  CHECK(seen("min_p=0.4") == id_set{0, 1});
  CHECK(seen("typical_p=0.2") == id_set{1});
  CHECK(seen("epsilon_cutoff=0.3") == id_set{0});
  CHECK(seen("eta_cutoff=0.3") == id_set{0, 1});
  CHECK((drawn("seed=1") == drawn("seed=1") && drawn("seed=1") != drawn("seed=2")));
  CHECK(drawn("seed=1") != drawn("seed=1,torch_rng"));

  float total = 0;
  const auto add_up = [&](const sequences<>& context, const scores<>& values) {
    total = sum(exp(values.dense()))();
    return greedy{}(context, values);
  };
  generate(table_model({falling}), {{0}}, {.max_new_tokens = 1, .renormalize_logits = true}, {.selector = add_up});
  CHECK(total == Approx(1));
}

TEST_CASE("0.1: beams find what a greedy choice misses") {
  const auto model = misleading_model();
  CHECK(generate(model, {{0}}, {.max_new_tokens = 2}).sequences[0][0].ids == id_list{1, 1});
  const auto best =
      generate(model, {{0}}, {.max_new_tokens = 2, .num_beams = 2, .num_return_sequences = 2, .length_penalty = 2})
          .sequences[0];
  CHECK((best.size() == 2 && best[0].ids == id_list{2, 3} && best[1].ids == id_list{1, 1}));
  CHECK(best[0].score == Approx(std::log(0.4 * 0.9) / 4));
}

TEST_CASE("0.1: early_stopping decides when beams give up") {
  // Two texts have ended after two steps. With this penalty, though, the longest text has the best score.
  const auto model = table_model({logs({0.5, 0.1, 0, 0.4}), logs({0, 0.1, 0, 0.9})});
  const auto best = [&](early_stopping when) {
    return generate(model, {{0}}, {.max_new_tokens = 20, .num_beams = 2, .length_penalty = 2, .early_stopping = when})
        .sequences[0][0]
        .ids;
  };
  CHECK(best(early_stopping::when_full) == id_list{0, 3});
  CHECK(best(early_stopping::never) == id_list(20, 0));
}

TEST_CASE("0.1: hooks, pairs of models and drafters") {
  const auto first = [](const auto& model, const generation_hooks<>& hooks = {}) {
    return generate(model, sequences<>{{2}}, {.max_new_tokens = 3}, hooks).sequences[0][0];
  };
  const auto model = table_model({falling});
  std::stop_source stopped;
  stopped.request_stop();
  const auto always_two = [](const sequences<>&, const scores<>&) { return only(2); };
  CHECK(first(model, {.processor = suppress_tokens{{0}}}).ids == id_list{1, 1, 1});
  CHECK(first(model, {.selector = always_two}).ids == id_list{2, 2, 2});
  CHECK(first(model, {.stop = stop_at_eos({0})}).ids == id_list{0});
  CHECK(first(model, {.cancel = stopped.get_token()}).finish_reason == finish_reason::cancelled);
  const auto sum_of = [](const auto& a, const auto& b) { return a + b; };
  CHECK(first(combine(model, table_model({{0, 2, 2.5, 0}}), sum_of, std::identity())).ids == id_list{1, 1, 1});

  const sequences<> twice{{1, 2, 3, 4, 5, 1}};
  const generation_options four{.max_new_tokens = 4};
  CHECK(generate(counter(), twice, four, {.draft = prompt_lookup({.min_match = 1})}).statistics.tokens_accepted > 0);
  CHECK(generate(counter(), twice, four, {.draft = draft_model(counter())}).statistics.iterations < 4);
}

/// Notes how many tokens are new to each call, and at how many positions logits are wanted.
struct noting_model {
  struct state {
    index_t read = 0;
    void truncate(std::span<const index_t> lengths) { read = std::min(read, lengths[0]); }
  };
  using input = model_input<sequences<>, state>;

  row_list* notes;

  [[nodiscard]] static special_token_ids special_tokens() { return {}; }
  [[nodiscard]] static input start(const sequences<>& prompts) { return {prompts}; }

  auto operator()(input in, const forward_options& how = {}) const {
    notes->insert(notes->end(), {in.tokens.length(0) - in.state.read, how.positions});
    return model_output{zeros<logit_tensor<cpu>>({1, how.positions, 4}), in.tokens, state{in.tokens.length(0)}};
  }
};

TEST_CASE("0.1: use_cache and trim_logits change how the model is called") {
  const auto calls = [](const std::string& options) {
    row_list notes;
    generate(noting_model{&notes}, sequences<>{{1, 2, 1}}, parse_options("max_new_tokens=2," + options));
    return notes;
  };
  CHECK(calls("use_cache,trim_logits") == row_list{3, 1, 1, 1});
  CHECK(calls("!use_cache") == row_list{3, 1, 4, 1});
  CHECK(calls("!trim_logits") == row_list{3, 3, 1, 1});
}

}  // namespace api_0_2::option_effects
