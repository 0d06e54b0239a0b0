// Experts, recurrent state, windows and payloads, served.

#include <random>

#include "fixtures.hpp"

namespace {

std::vector<token_id> long_prompt(std::size_t length, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<token_id> prompt(length);
  for (token_id& id : prompt) id = static_cast<token_id>(4 + engine() % 9);
  return prompt;
}

/// Always gives the token that its prompt's payload names.
struct echo_model {
  using input = model_input<sequences<cpu>>;

  static special_token_ids special_tokens() { return {}; }
  static input start(const sequences<cpu>& prompts) { return {prompts}; }

  auto operator()(input in) const {
    std::vector<float> logits(in.tokens.size() * 5);
    for (index_t row = 0; row < in.tokens.size(); ++row)
      logits[row * 5 + checked<tensor<shape<>, int, cpu>>(in.tokens.payload(row))()] = 9;
    return model_output{from_values<score_matrix<cpu>>({in.tokens.size(), 5}, logits), std::move(in.tokens)};
  }
};

}  // namespace

TEST_CASE("experts, recurrent state and windows give the same bits served, with speculation and alone") {
  const std::string name =
      GENERATE("qwen3.5-moe-wrapped", "lfm2", "gpt-oss-mxfp4", "gemma4", "phi3-long", "llama-dynamic", "gpt-neox");
  const auto model = auto_model<cpu>::load(std::string(GRADUS_TESTS_DIR) + "/parity/checkpoints/" + name);
  const single_worker_backend backend(model, {.prefill_tokens = 40});
  const std::array all_options{"do_sample,seed=1,top_k=3", "num_beams=3", "do_sample,seed=2,num_return_sequences=2",
                               ""};
  const auto prompt_of = [](std::size_t i) { return long_prompt(60 + 7 * i, i % 2); };
  const auto options_of = [&](std::size_t i) {
    generation_options options = parse_options(all_options[i % 4]);
    options.max_new_tokens = 40;
    options.ignore_eos_token = true;
    return options;
  };
  const auto hooks_of = [&](std::size_t i) {
    generation_hooks<cpu> hooks;
    if (i % 4 == 3) hooks.draft = prompt_lookup();
    if (i % 4 == 0) hooks.draft = draft_model(model, {.min_probability = 0});
    return hooks;
  };

  index_t reused = 0;
  index_t drafted = 0;
  for (int round = 0; round < 2; ++round) {
    std::vector<ticket> tickets;
    tickets.reserve(12);
    for (std::size_t i = 0; i < 12; ++i) tickets.push_back(backend.submit(prompt_of(i), options_of(i), hooks_of(i)));
    for (std::size_t i = 0; i < 12; ++i) {
      CAPTURE(name, round, i);
      const generation_result served = tickets[i].wait().value();
      const generation_result alone = generate(model, sequences<cpu>{prompt_of(i)}, options_of(i));
      CHECK(served.sequences[0].back().ids == alone.sequences[0].back().ids);
      CHECK(served.sequences[0].back().logprobs == alone.sequences[0].back().logprobs);
      reused += served.statistics.tokens_reused;
      drafted += served.statistics.tokens_drafted;
    }
  }
  CHECK(drafted > 0);
  CHECK((reused > 0) == (name != "llama-dynamic"));
}

TEST_CASE("a payload follows its prompt through generate, score and a backend") {
  const auto naming = [](int id) -> prompt_payload { return full<tensor<shape<>, int, cpu>>({}, id); };
  const sequences<cpu> prompts{{1}, {1}};
  const auto both = generate(echo_model{}, prompts.with_payloads({naming(3), naming(2)}),
                             parse_options("max_new_tokens=2,num_beams=2"));
  CHECK(both.sequences[0][0].ids == std::vector<token_id>{3, 3});
  CHECK(both.sequences[1][0].ids == std::vector<token_id>{2, 2});
  const auto scored = score(echo_model{}, prompts.with_payloads({naming(3), naming(2)}), {{2}, {2}});
  CHECK(scored[0].logprobs[0] == Approx(scored[1].logprobs[0] - 9));

  const single_worker_backend backend(echo_model{});
  const std::vector<token_id> prompt{1};
  const auto served = backend.submit(prompt, {.max_new_tokens = 1}, {.payloads = {naming(4)}}).wait();
  CHECK(served.value().sequences[0][0].ids == std::vector<token_id>{4});

  const auto llama = auto_model<cpu>::load(std::string(GRADUS_TESTS_DIR) + "/parity/checkpoints/llama");
  CHECK_FAILS(llama.start(prompts.with_payloads({naming(3), naming(2)})), invalid_argument, "takes no payload");
  CHECK_FAILS(prompts.with_payloads({naming(3)}), shape_mismatch, "payloads");
  const auto carrying = sequences<cpu>{{1}}.with_payloads({naming(3)});
  CHECK_FAILS(generate(echo_model{}, carrying, {}, {.payloads = {naming(2)}}), invalid_argument, "have their own");
  const auto flat =
      model_from([](const token_matrix<cpu>& rows) { return zeros<score_matrix<cpu>>({rows.sizes()[0], 5}); });
  CHECK_FAILS(generate(flat, carrying), invalid_argument, "takes no payload");
  CHECK_FAILS(generate(flat, sequences<cpu>{{1}}, {}, {.payloads = {naming(2)}}), invalid_argument, "takes no payload");
}
