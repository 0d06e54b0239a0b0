// Public since 0.2: packing, activations in bf16, and the progress of loading. The folders in packed_1 were written in
// version 1 of the format, and must load in every later release.

#include <stop_token>

#include <gradus/pack.hpp>

#include "fixtures.hpp"
#include "support/files.hpp"

namespace api_0_2_packing {

using api_0_1::checkpoint;

inline std::vector<float> logits_of(const std::filesystem::path& folder, const load_options& options = {}) {
  const auto model = auto_model<cpu>::load(folder, options);
  return to_vector(model(model.start({{5, 9, 33, 4, 60, 21, 8, 8}}), {.positions = 8}).logits);
}

/// The squared distance, as a share of the second's squared length.
inline double error_of(const std::vector<float>& actual, const std::vector<float>& expected) {
  REQUIRE(actual.size() == expected.size());
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    errors += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    squares += expected[i] * expected[i];
  }
  return errors / squares;
}

TEST_CASE("0.2: models packed in version 1 give their checkpoints' logits, as nearly as their rounding allows") {
  const auto [name, bound] = GENERATE(table<std::string, double>({{"llama", 0.2},
                                                                  {"gpt-oss-mxfp4", 0.01},
                                                                  {"llama-bf16-tied", 1e-9},
                                                                  {"gpt2-f16-scaled", 1e-9},
                                                                  {"mixtral", 1e-9}}));
  const auto packed = std::filesystem::path(GRADUS_TESTS_DIR) / "api" / "packed_1" / name;
  CHECK(error_of(logits_of(packed), logits_of(checkpoint(name))) < bound);
}

TEST_CASE("0.2: pack") {
  const support::scratch_folder folder;
  const std::stop_source stop;
  std::string unit;
  const pack_options options{.weights = weight_format::q8,
                             .adapter = checkpoint("lora"),
                             .calibration_samples = 1,
                             .on_progress = [&](const hub::progress& now) { unit += now.unit; },
                             .cancel = stop.get_token()};
  pack(checkpoint("llama"), folder.path() / "adapted", options);
  CHECK(unit.starts_with("tokens"));
  CHECK(error_of(logits_of(folder.path() / "adapted"),
                 logits_of(checkpoint("llama"), {.adapter = checkpoint("lora")})) < 0.01);

  pack<families::llama>(checkpoint("llama"), folder.path() / "q4", {}, {.revision = "main"});
  CHECK(is_packed(folder.path() / "q4"));
  CHECK(logits_of(folder.path() / "q4") == logits_of(folder.path() / "q4", {.weights = weight_format::q4}));
}

TEST_CASE("0.2: activations, and the progress of loading") {
  index_t left = -1;
  const std::vector<float> rounded = logits_of(
      checkpoint("llama"), {.activations = activation_format::bf16, .on_progress = [&](const hub::progress& now) {
                              left = static_cast<index_t>(now.total - now.done);
                            }});
  CHECK(left == 0);
  CHECK(rounded !=
        logits_of(checkpoint("llama"), {.weights = weight_format::bf16, .activations = activation_format::f32}));

  using features = dim<axis::embed>;
  const linear<features, dim<axis::hidden>> layer(ones<tensor<shape<dim<axis::hidden>, features>, float, cpu>>({1, 1}),
                                                  {}, weight_format::stored, activation_format::bf16);
  CHECK(layer(full<token_features<cpu>>({1, 1}, 1.001F))(0, 0) == 1);
}

}  // namespace api_0_2_packing
