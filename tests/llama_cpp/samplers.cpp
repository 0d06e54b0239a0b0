// The samplers that come from llama.cpp, beside its own.

#include <gradus/interop/llama_cpp.hpp>

#include <cmath>
#include <cstdlib>
#include <memory>

#include "serving/fixtures.hpp"

namespace {

/// Checks that a step makes of random scores what the sampler does, once that has seen `text`. It frees the sampler.
template <class Step>
bool changes_as(llama_sampler* sampler, Step step, const ids& text, std::mt19937& engine) {
  std::vector<float> values(67);
  std::vector<llama_token_data> list;
  for (float& value : values) {
    value = std::normal_distribution<float>(0, 3)(engine);
    list.push_back({static_cast<llama_token>(list.size()), value, 0});
  }
  for (const token_id id : text) llama_sampler_accept(sampler, id);
  llama_token_data_array left{list.data(), list.size(), -1, false};
  llama_sampler_apply(sampler, &left);
  llama_sampler_free(sampler);
  std::vector<float> expected(values.size(), -INFINITY);
  for (const llama_token_data& each : std::span(left.data, left.size)) expected[each.id] = each.logit;

  const auto actual =
      to_vector(step(sequences<cpu>{text}, from_values<score_matrix<cpu>>({1, values.size()}, values)).dense());
  CHECK(std::equal(actual.begin(), actual.end(), expected.begin(), [](float a, float b) {
    return a == b || (std::isfinite(b) && std::abs(a - b) < 1e-5 * (1 + std::abs(b)));
  }));
  return actual != values;
}

}  // namespace

TEST_CASE("DRY, XTC and top-n-sigma do what llama.cpp's do") {
  const char* const file = std::getenv("GRADUS_TINY_GGUF");
  REQUIRE(file != nullptr);
  const std::unique_ptr<llama_model, decltype(&llama_model_free)> model(
      llama_model_load_from_file(file, llama_model_default_params()), &llama_model_free);
  std::mt19937 engine(1);
  int dry = 0, xtc = 0, sigma = 0;
  for (int round = 0; round < 200; ++round) {
    ids text(2 + engine() % 40);
    for (token_id& id : text) id = 4 + static_cast<token_id>(engine() % 3);
    const int allowed = 1 + round % 3;
    dry += changes_as(
        llama_sampler_init_dry(llama_model_get_vocab(model.get()), 512, 0.8F, 1.75F, allowed, -1, nullptr, 0),
        dry_penalty({.allowed_length = allowed}), text, engine);
    const float amount = 0.02F + static_cast<float>(round % 10) / 50;
    xtc += changes_as(llama_sampler_init_xtc(1, amount, 1, 0), exclude_top_choices(1, amount, 0), text, engine);
    sigma += changes_as(llama_sampler_init_top_n_sigma(amount * 10), top_n_sigma(amount * 10), text, engine);
  }
  CHECK(std::min({dry, xtc, sigma}) > 100);
}
