#include <fstream>
#include <map>

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("random mixes of options give transformers' tokens, in ragged batches", "", cpu, emulated) {
  std::map<std::string, auto_model<TestType>> models;
  std::ifstream file(parity / "expected" / "option_mixes.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const json recorded = json::parse(line);
    const std::string name = recorded["model"];
    if (!models.contains(name)) models.emplace(name, auto_model<TestType>::load(tiny(name)));
    check_case(models.at(name), recorded, 0, 3);
    if (count % 10 == 0) check_case(models.at(name), recorded, 0, 3, ",!use_cache,!trim_logits");
    if (count % 4 == 1) check_case(models.at(name), recorded, 0, 3, ",static_shapes,bucket_width=4");
  }
  CHECK(count >= 500);
}

TEST_CASE("beams read their prompt once, and share it in the cache") {
  const auto model = llama<cpu>::load(tiny("llama"));
  auto input = model.start({ids(160, 5)});
  beam_search<cpu> search(input.tokens, {.num_beams = 8});
  index_t after_prompt = 0;
  for (int step = 0; step < 10; ++step) {
    auto output = model(std::move(input));
    if (step == 0) after_prompt = output.state.cache.bytes();
    const beam_step next = search.advance(output.tokens, output.logits);
    input = output_to_input(model, std::move(output), next);
  }
  CHECK(input.tokens.size() == 8);
  CHECK(input.state.cache.bytes() <= after_prompt / 10 * (10 + 8));
}

TEMPLATE_TEST_CASE("score agrees with transformers' logits", "", cpu, emulated) {
  const std::string name = GENERATE("llama", "t5");
  const reference_run row(name);
  const ids& all = row.target.empty() ? row.prompt : row.target;
  const ids prompt = row.target.empty() ? ids{all.front()} : row.prompt;
  const auto logprobs =
      score(auto_model<TestType>::load(tiny(name)), sequences<TestType>{prompt}, {ids(all.begin() + 1, all.end())})[0]
          .logprobs;

  const auto table = log_softmax<axis::vocab>(from_values<score_matrix<cpu>>({50, 67}, row.logits));
  std::vector<float> expected(49);
  for (std::size_t i = 0; i < 49; ++i) expected[i] = table(i, all[all.size() - 49 + i]);
  CHECK(largest_difference({logprobs.end() - 49, logprobs.end()}, expected) < 1e-3);
}

TEST_CASE("a decoder that starts on its end token does not end there") {
  const auto model = bart<cpu>::load(tiny("bart"));
  REQUIRE(model.start({{5}}).tokens[0].tokens[0] == model.special_tokens().eos[0]);
  const auto run = [&](const char* options) {
    return generate(model, sequences<cpu>{{5, 6}}, parse_options(options)).sequences[0][0].ids;
  };
  CHECK(run("max_new_tokens=3,min_new_tokens=3,suppress_tokens=3").size() == 3);
  CHECK(run("max_new_tokens=3,forced_bos_token_id=3").front() == 3);
}

TEST_CASE("models with different vocabularies do not combine") {
  struct wider : gpt2<cpu> {
    [[nodiscard]] model_config config() const { return {.model_type = "", .vocab_size = 100}; }
  };
  const auto model = gpt2<cpu>::load(tiny("gpt2"));
  CHECK_FAILS(combine(model, wider{model}, std::plus{}), shape_mismatch, "67", "100");
}

TEST_CASE("a seed gives the tokens that it gave in release 0.1.0") {
  std::ifstream file(parity / "expected" / "sampled_by_0_1.jsonl");  // From that release's command line.
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    CAPTURE(line);
    const json recorded = json::parse(line);
    const auto result = generate(auto_model<>::load(tiny(recorded["model"])), sequences<cpu>{{5, 9, 33}},
                                 parse_options(recorded["options"].get<std::string>()));
    std::vector<ids> drawn;
    for (const generated_sequence& each : result.sequences[0]) drawn.push_back(each.ids);
    CHECK(drawn == recorded["ids"].get<std::vector<ids>>());
  }
  CHECK(count == 10);
}
