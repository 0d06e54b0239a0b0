// The processors that are new in 0.2.0, and their options.

#include "tables.hpp"

namespace api_0_2::sampling_steps {

using namespace tables;

TEST_CASE("0.2: top_n_sigma and XTC") {
  // The scores have a standard deviation below 0.7, and lie 0.69, 1.2 and 1.6 below the best.
  CHECK(kept(top_n_sigma{1.5}) == id_set{0, 1});
  CHECK(kept(top_n_sigma{1.5, 3}) == id_set{0, 1, 2});
  CHECK(seen("top_n_sigma=1.5") == id_set{0, 1});

  CHECK(kept(exclude_top_choices(1, 0.2, 0)) == id_set{1, 2, 3});
  CHECK(kept(exclude_top_choices(1, 0.12, 0)) == id_set{2, 3});
  CHECK(kept(exclude_top_choices(0, 0.2, 0)) == id_set{0, 1, 2, 3});
  CHECK(seen("xtc_probability=1,xtc_threshold=0.2") == id_set{1, 2, 3});
}

TEST_CASE("0.2: DRY") {
  const id_list repeating{1, 2, 0, 1, 2};  // A 0 would lengthen a repetition of two tokens.
  const auto loss = [&](const dry_options& options) {
    return 4 - processed(dry_penalty(options), falling, sequences<>{repeating})[0];
  };
  CHECK(loss({.multiplier = 0.5, .base = 3, .allowed_length = 1}) == Approx(1.5));
  CHECK(loss({.multiplier = 0.5, .base = 3, .allowed_length = 2}) == Approx(0.5));
  CHECK(loss({.multiplier = 0.5, .base = 3, .allowed_length = 3}) == 0);
  CHECK(loss({.breakers = {0}}) == 0);

  // Token 0 leads by 1.
  const auto first = [&](const std::string& options) {
    return greedy_text(options, repeating, {.vocabulary = vocabulary({"a", "b", "c", "d"})})[0];
  };
  CHECK(first("dry_multiplier=1.5") == 1);
  CHECK(first("dry_multiplier=1.5,dry_allowed_length=3") == 0);
  CHECK(first("dry_multiplier=1.5,dry_sequence_breakers=[\"a\"]") == 0);
  CHECK(first("dry_multiplier=0.5,dry_allowed_length=1") == 0);
  CHECK(first("dry_multiplier=0.5,dry_allowed_length=1,dry_base=3") == 1);
}

TEST_CASE("0.2: distinct seeds, and noise of your own") {
  const auto model = table_model({{0, 0, 0, -INFINITY}});
  const auto texts = [&](const sequences<>& prompts, std::uint64_t seed, bool distinct) {
    return generate(model, prompts, {.max_new_tokens = 30, .do_sample = true, .seed = seed, .distinct_seeds = distinct})
        .sequences;
  };
  const sequences<> twice{{0}, {0}};
  const auto alike = texts(twice, 5, false);
  const auto apart = texts(twice, 5, true);
  CHECK((alike[0][0].ids == alike[1][0].ids && apart[0][0].ids != apart[1][0].ids && apart[1][0].seed == 6U));
  CHECK(apart[1][0].ids == texts(sequences<>{{0}}, 6, false)[0][0].ids);

  const auto noise = [](std::uint64_t seed, std::string_view purpose) {
    return uniform_noise(sequences<>{{1}}, seed, purpose, 1000);
  };
  CHECK((min(noise(1, "a"))() > 0 && max(noise(1, "a"))() < 1 && mean(noise(1, "a"))() == Approx(0.5).margin(0.05)));
  CHECK((allclose(noise(1, "a"), noise(1, "a")) && !allclose(noise(1, "a"), noise(2, "a")) &&
         !allclose(noise(1, "a"), noise(1, "b"))));
}

TEST_CASE("0.2: a step after the filters") {
  floats scores_seen;
  const auto note = [&](sequence_view /*row*/, std::span<float> values) {
    scores_seen.assign(values.begin(), values.end());
  };
  greedy_text("do_sample,temperature=0.5,top_k=2", {2}, {.after_filters = per_row(note)});
  CHECK(scores_seen == floats{8, 6, -INFINITY, -INFINITY});
}

}  // namespace api_0_2::sampling_steps
