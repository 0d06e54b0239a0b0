// The strategies that are new in 0.2.0, and one of a user's.

#include <algorithm>

#include <gradus/pipeline.hpp>

#include "tables.hpp"

namespace api_0_2::searches {

using namespace tables;

TEST_CASE("0.2: beam_search as a strategy") {
  const sequences<> prompt{{0}};
  beam_search<> search({.num_beams = 2, .num_return_sequences = 2});
  CHECK((search.traits().max_rows == 2 && search.traits().num_return_sequences == 2 && !search.traits().independent));
  search.start(prompt);
  const continuation<> first = search(prompt, row_of(halving), from_values<score_matrix<>>({1, 4}, {0, 0, 5, 0}));
  CHECK((first.rows() == 2 && first.tokens(0) == 2 && first.tokens(1) == 0 && first.parents->size() == first.size()));

  // Of two prompts only the second is kept. Its second beam is so far behind that the first has both children.
  sequences<> rows{{0}, {0}};
  search.start(rows);
  const auto opening = search(rows, from_values<score_matrix<>>({2, 4}, {0, 0, -9, -9, 0, -5, -9, -9}));
  search.reorder(row_list{2, 3});
  rows.reorder(row_list{1, 1});
  rows.append(slice<axis::batch>(opening.tokens, {2, 4}));
  const auto next = entries_of(search(rows, select_rows(row_of(halving), row_list{0, 0})));
  CHECK((next[0].parent == 0 && next[0].token == 0 && next[1].parent == 0 && next[1].token == 1));

  const auto beam_at_limit = [&](bool as_group) {
    beam_search<> one({.num_beams = 1, .limit = {1}, .as_group = as_group});
    one.start(prompt);
    return one(prompt, row_of(halving)).logprobs(0);
  };
  CHECK((beam_at_limit(true) == Approx(halving[0]) && beam_at_limit(false) == -INFINITY));
}

TEST_CASE("0.2: groups of beams") {
  // Token 0 leads token 1 by 0.69.
  const auto tokens_with = [](const group_beam_options& options) {
    sequences<> row{{0}};
    group_beam_search<> search({.num_beams = 2}, options);
    CHECK((search.traits().max_rows == 2 && search.traits().kept_in_group == 1));
    search.start(row);
    const continuation<> first = search(row, row_of(halving));
    search.reorder(row_list{1});
    row.append(only(first.tokens(1)));
    return id_list{first.tokens(0), first.tokens(1), search(row, row_of(halving)).tokens(0)};
  };
  CHECK(tokens_with({.num_beam_groups = 2, .diversity_penalty = 0.5}) == id_list{0, 0, 0});
  CHECK(tokens_with({.num_beam_groups = 2, .diversity_penalty = 1}) == id_list{0, 1, 0});
  CHECK(tokens_with({.num_beam_groups = 2, .diversity_penalty = 1, .pad = 0}) == id_list{0, 1, 1});

  const auto second_best = [](double penalty) {
    const generation_options options{.max_new_tokens = 2,
                                     .num_beams = 2,
                                     .num_return_sequences = 2,
                                     .num_beam_groups = 2,
                                     .diversity_penalty = penalty};
    return generate(table_model({halving}), {{0}}, options).sequences[0][1].ids;
  };
  CHECK((second_best(0.5) == id_list{0, 0} && second_best(1) == id_list{1, 1}));
}

TEST_CASE("0.2: particles") {
  const auto texts = [](const generation_options& options, const particle_options& how) {
    const strategy_maker<> make = [&](strategy_steps<> steps) { return particle_search<>(std::move(steps), how); };
    return generate(table_model({halving}), {{0}}, options, {.strategy = make}).sequences[0];
  };
  const auto not_two = [](sequence_view row) { return row.generated[0] == 2 ? -INFINITY : 0.0F; };
  const generation_options one_or_two{.max_new_tokens = 1, .suppress_tokens = id_list{0, 3}};
  const auto left = texts(one_or_two, {.particles = 1000, .seed = 1, .log_weight = not_two});
  CHECK((left.size() == 1 && left[0].ids == id_list{1} && left[0].score == Approx(std::log(0.25)).margin(0.1)));
  CHECK(left[0].score != texts(one_or_two, {.particles = 1000, .seed = 2, .log_weight = not_two})[0].score);

  const auto light_ones_survive = [&](double share) {
    const auto weigh = [](sequence_view row) { return row.generated[0] == 0 ? 0.0 : -30.0; };
    const auto all = texts({.max_new_tokens = 2, .suppress_tokens = id_list{3}},
                           {.particles = 50, .resample_below = share, .log_weight = weigh});
    return std::ranges::any_of(all, [](const generated_sequence& each) { return each.ids[0] != 0; });
  };
  CHECK((light_ones_survive(0) && !light_ones_survive(1)));
  CHECK(particle_search<>({}, {.particles = 5}).traits().max_rows == 5);
  CHECK_FAILS(particle_search<>({.has_filters = true}, {}), invalid_argument);
}

TEST_CASE("0.2: token_by_token") {
  any_strategy<> search = token_by_token<>({.processor = suppress_tokens{{0}}, .stop = stop_at_eos({1})}, 3);
  CHECK((search.traits().num_return_sequences == 3 && search.traits().independent && search.traits().static_shapes));
  const sequences<> prompt{{0}};
  search.start(prompt);
  const continuation<> next = search(prompt, row_of(halving));
  CHECK((to_vector(next.tokens) == id_list{1, 1, 1} && next.parents->on_host() == row_list{0, 0, 0}));
  CHECK((next.logprobs(2) == Approx(halving[1]) && entries_of(next)[2].reason == finish_reason::eos));
  CHECK(any_selector<>(search.selector())(prompt, row_of(halving))(0) == 1);
  CHECK(to_vector(parent_rows<>(row_list{2, 0}).on_device()) == std::vector{2, 0});
}

/// Takes the least likely token, and notes what the loop tells it.
struct contrary {
  strategy_steps<> steps;
  std::string* heard;
  any_selector<> guess = suppress_tokens{{0, 1}} | greedy{};

  [[nodiscard]] static strategy_traits traits() { return {.max_rows = 1, .independent = true}; }
  [[nodiscard]] const any_selector<>& selector() const { return guess; }
  void start(const sequences<>& context) {
    *heard += 's';
    steps.start(context);
  }
  void reorder(std::span<const index_t> rows) {
    *heard += 'r';
    steps.reorder(rows);
  }
  continuation<> operator()(sequences<> context, const scores<>& logits) {
    const per_batch<token_id> worst = cast<token_id>(argmin<axis::vocab>(logits.dense()));
    return {.tokens = worst, .logprobs = log_probabilities(logits, worst), .reasons = steps.append(context, worst)};
  }
};

TEST_CASE("0.2: a strategy of your own") {
  std::string heard;
  const strategy_maker<> make = [&](strategy_steps<> steps) { return contrary{std::move(steps), &heard}; };
  // After token i, the least likely is i + 1.
  const auto model = table_model({{1, 0, 1, 1}, {1, 1, 0, 1}, {1, 1, 1, 0}});
  const auto found = generate(model, sequences<>{{2}, {1}}, {}, {.strategy = make}).sequences;
  CHECK((found[0][0].ids == id_list{3} && found[1][0].ids == id_list{2, 3} && heard == "sr"));

  const any_strategy<> held = make({});
  CHECK((held.traits().independent && any_selector<>(held.selector())(sequences<>{{0}}, row_of(falling))(0) == 2));

  const strategy_maker<> until_seven = [](strategy_steps<> /*steps*/) {
    return token_by_token<>({.stop = stop_at_eos({7})});
  };
  const pipeline speaker(counter(), digit_words());
  CHECK(speaker("5", {}, {.strategy = until_seven}) == "67");
  CHECK(speaker("5", {.max_new_tokens = 2}, {.after_filters = sequence_bias({{{3}, 99}})}) == "33");
}

TEST_CASE("0.2: strategy_steps tells its steps what becomes of the rows") {
  struct listener {
    std::string* heard;
    void start(const sequences<>& /*context*/) const { *heard += 's'; }
    void accept(const sequences<>& /*context*/) const { *heard += 'a'; }
    void reorder(std::span<const index_t> /*parents*/) const { *heard += 'r'; }
    auto operator()(const sequences<>& /*context*/, const scores<>& values) const { return values.dense(); }
  };
  std::string heard;
  strategy_steps<> steps{.processor = listener{&heard}, .stop = stop_at_eos({3})};
  const sequences<> prompts{{1}, {2}};
  steps.start(prompts);
  sequences<> rows = steps.branch(prompts, row_list{1, 1});
  CHECK((to_vector(rows.last_tokens()) == id_list{2, 2} && rows.copy_index(1) == 1));
  const finish_reasons<> reasons = steps.append(rows, from_values<per_batch<token_id>>({2}, {0, 3}));
  CHECK((rows.length(0) == 2 && reasons(0) == 0 && static_cast<finish_reason>(reasons(1)) == finish_reason::eos));
  steps.reorder(row_list{0});
  CHECK(heard == "srar");
}

}  // namespace api_0_2::searches
