// Published checkpoints against what transformers gave for them.

#include <gradus/pack.hpp>

#include "fixtures.hpp"
#include "support/models.hpp"

TEST_CASE("published models give transformers' tokens and logits, alone and in batches", "[published]") {
  const std::string name =
      GENERATE("openai-community/gpt2", "google-t5/t5-small", "google/flan-t5-small", "facebook/bart-large-cnn",
               "EleutherAI/pythia-160m", "ibm-granite/granite-3.1-1b-a400m-instruct");
  const auto folder = support::real_model(name);
  if (!folder) return;
  const pipeline text(folder->string());
  const json recorded = detail::read_json_file(parity / "expected" / (name.substr(name.find('/') + 1) + ".json"));
  for (const json& each : recorded["cases"]) check_case(text.model(), each, 0, each["prompts"].size());

  const json& plain = recorded["cases"][0];
  for (std::size_t i = 0; i < plain["prompts"].size(); ++i) {
    CAPTURE(name, recorded["texts"][i]);
    const auto prompt = plain["prompts"][i].get<ids>();
    CHECK(text.tokenizer().encode(recorded["texts"][i].get<std::string>()) == prompt);
    check_case(text.model(), plain, i, 1);

    auto input = text.model().start({prompt});
    const auto generated = plain["expected"][i][0]["ids"].get<ids>();
    for (std::size_t j = 0; j + 1 < generated.size(); ++j)
      input.tokens.append(full<per_batch<token_id>>({1}, generated[j]));
    const auto logits = slice<axis::vocab>(text.model()(std::move(input)).logits, {.step = recorded["logit_stride"]});
    // Pythia's logits are near 830. There transformers in float32 is itself 0.0015 from these, which are from float64.
    const double tolerance = name.starts_with("EleutherAI/") ? 5e-3 : 1e-3;
    CHECK(largest_difference(host(logits), recorded["logits"][i]) < tolerance);
  }
}

TEST_CASE("a chat of several turns gives transformers' tokens", "[published]") {
  const std::string name = GENERATE("SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct");
  const auto folder = support::real_model("HuggingFaceTB/" + name);
  if (!folder) return;
  conversation chat(pipeline(folder->string()));
  index_t earlier = 0;
  for (const json recorded = detail::read_json_file(parity / "expected" / (name + ".json"));
       const json& turn : recorded["turns"]) {
    const text_result result = chat.say(turn["user"], {.max_new_tokens = 40});
    CHECK(result.sequences[0][0].ids == turn["ids"].get<ids>());
    CHECK(result.sequences[0][0].text == turn["text"].get<std::string>());
    CHECK(result.statistics.tokens_in == std::ssize(turn["prompt"]));
    CHECK(result.statistics.tokens_reused == earlier);
    earlier = result.statistics.tokens_in + result.statistics.tokens_out - 1;
  }
}

TEST_CASE("rounded weights move a model little, and calibration moves it less", "[published]") {
  const auto folder = support::real_model("HuggingFaceTB/SmolLM2-135M-Instruct");
  if (!folder) return;
  ids text =
      tokenizer::load(*folder).encode(detail::mapped_file(parity.parent_path().parent_path() / "LICENSE").bytes());
  text.resize(384);
  const auto logprobs = [&](const std::filesystem::path& from, const load_options& options) {
    const auto model = auto_model<cpu>::load(from, options);
    return log_softmax<axis::vocab>(model(model.start({text}), {.positions = std::ssize(text)}).logits);
  };
  const auto exact = logprobs(*folder, {});
  const auto divergence = [&](const std::filesystem::path& from, const load_options& options) {
    return host(mean<axis::seq>(sum<axis::vocab>(exp(exact) * (exact - logprobs(from, options)))))[0];
  };
  // Plain rounding to 4 bits, by blocks of 32, moves this model by 0.22 on this text. Calibration must halve that. On
  // other prose, llama.cpp's q8_0 moves it by 0.004, and OpenVINO's bf16 by 0.0005.
  CHECK(divergence(*folder, {.activations = activation_format::bf16}) < 0.0005);
  CHECK(divergence(*folder, {.weights = weight_format::q8}) < 0.004);
  CHECK(divergence(*folder, {.weights = weight_format::q4}) < 0.22);
  const support::scratch_folder packed;
  pack(*folder, packed.path(), {});
  CHECK(divergence(packed.path(), {}) < 0.11);
}
