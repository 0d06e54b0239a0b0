// DRY, XTC and top-n-sigma, by their definitions. tests/llama_cpp holds them to llama.cpp's own.

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("DRY penalises a token by the longest repetition that it would lengthen", "", cpu, emulated) {
  const auto penalised = [](const ids& tokens, const ids& breakers = {}) {
    return processed<TestType>(dry_penalty({.multiplier = 1, .base = 2, .allowed_length = 2, .breakers = breakers}),
                               row(7), history<TestType>(tokens));
  };
  // 4 has followed 1 2 3, 5 has followed 2 3, and 6 only 3.
  const ids text{1, 2, 3, 4, 2, 3, 5, 3, 6, 1, 2, 3};
  CHECK(penalised(text) == row{0, 0, 0, 0, -2, -1, 0});
  CHECK(penalised(text, {1}) == row{0, 0, 0, 0, -1, -1, 0});
  CHECK(penalised(text, {4, 0}) == row{0, 0, 0, 0, 0, -1, 0});
  CHECK(penalised(text, {2}) == row(7));
  CHECK(penalised(ids(6, 3))[3] == -8);
  CHECK(std::isfinite(penalised(ids(5000, 3))[3]));
}

TEST_CASE("DRY's options find their breakers in the vocabulary") {
  const auto next = [](const std::string& options, const vocabulary& pieces = {}) {
    const auto model = scripted([](const ids& /*tokens*/) { return row{0, 0, 0.5F, 0.2F}; });
    return generate(model, sequences<cpu>{{0, 1, 2, 0, 1}}, parse_options("max_new_tokens=1," + options),
                    {.vocabulary = pieces})
        .sequences[0][0]
        .ids[0];
  };
  const vocabulary pieces({"a", "b:", "c", "d"});
  CHECK(next("dry_multiplier=0.8") == 3);
  CHECK(next("dry_multiplier=0.8,dry_allowed_length=3") == 2);
  CHECK(next("dry_multiplier=0.8", pieces) == 2);
  CHECK(next("dry_multiplier=0.8,dry_sequence_breakers=[\"d\"]", pieces) == 3);
  CHECK_FAILS(next("dry_multiplier=0.8,dry_sequence_breakers=[\"d\"]"), invalid_argument, "vocabulary");
  CHECK_FAILS(next("dry_base=2"), invalid_argument, "dry_base", "dry_multiplier");
  CHECK_FAILS(next("dry_multiplier=1,dry_base=0.5"), invalid_argument, "dry_base");
}

TEMPLATE_TEST_CASE("XTC leaves the least of the likely tokens, as often as it is told to", "", cpu, emulated) {
  const row values = logs_of({0.05F, 0.5F, 0.15F, 0.3F});
  CHECK(survivors(processed<TestType>(exclude_top_choices(1, 0.1, 0), values)) == ids{0, 2});
  CHECK(survivors(processed<TestType>(exclude_top_choices(1, 0.4, 0), values)) == ids{0, 1, 2, 3});
  CHECK(survivors(processed<TestType>(exclude_top_choices(1, 0.1, 0, 3), values)) == ids{0, 1, 2, 3});
  int applied = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed)
    applied += processed<TestType>(exclude_top_choices(0.3, 0.1, seed), values)[1] == masked ? 1 : 0;
  CHECK(std::abs(applied - 300) < 50);

  const auto model = scripted<TestType>([&](const ids& /*tokens*/) { return row(values); });
  const ids drawn =
      generate(model, sequences<TestType>{{1}}, parse_options("do_sample,xtc_probability=1,xtc_threshold=0.2"))
          .sequences[0][0]
          .ids;
  CHECK(std::count(drawn.begin(), drawn.end(), 1) == 0);
}

TEMPLATE_TEST_CASE("top-n-sigma measures the spread of the scores that are not masked", "", cpu, emulated) {
  const row values{2, 4, 4, 4, masked, 5, 5, 7, 9};  // Their standard deviation is 2.
  CHECK(survivors(processed<TestType>(top_n_sigma(1.1), values)) == ids{7, 8});
  CHECK(survivors(processed<TestType>(temperature(9) | top_n_sigma(2.1), values)) == ids{5, 6, 7, 8});
  const auto model = scripted<TestType>([&](const ids& /*tokens*/) { return row(values); });
  CHECK(generate(model, sequences<TestType>{{1}}, parse_options("do_sample,temperature=50,top_n_sigma=0.5"))
            .sequences[0][0]
            .ids == ids(128, 8));
}
