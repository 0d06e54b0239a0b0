// What each step of 0.1.0 does.

#include <chrono>

#include "tables.hpp"

namespace api_0_2::step_effects {

using namespace tables;

TEST_CASE("0.1: each processor has its own effect") {
  CHECK(processed(temperature{0.5}, falling) == floats{8, 6, 4, 2});
  CHECK(kept(top_k{2}) == id_set{0, 1});
  CHECK(kept(top_k{1, 3}) == id_set{0, 1, 2});
  CHECK(kept(top_p{0.8}) == id_set{0, 1, 2});
  CHECK(kept(min_p{0.4}) == id_set{0, 1});
  CHECK(kept(typical_p{0.2}) == id_set{1});
  CHECK(kept(epsilon_cutoff{0.3}) == id_set{0});
  CHECK(kept(eta_cutoff{0.3}) == id_set{0, 1});
  CHECK(kept(begin_suppress_tokens{{0}}) == id_set{1, 2, 3});
  CHECK(kept(forced_bos{2}) == id_set{2});

  sequences<> row{{1}};
  for (int i = 0; i < 2; ++i) row.append(only(0));
  CHECK(processed(encoder_repetition_penalty{2}, falling, row) == floats{4, 6, 2, 1});
  CHECK(processed(repetition_penalty{2}, falling, row) == floats{2, 1.5, 2, 1});
  CHECK(processed(frequency_penalty{1}, falling, row) == floats{2, 3, 2, 1});
  CHECK(processed(presence_penalty{1}, falling, row) == floats{3, 3, 2, 1});
}

TEST_CASE("0.1: samplers draw, and stops stop") {
  const auto even = zeros<score_matrix<>>({1, 4});
  id_set own, torch, ranked;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    own.insert(sample{seed}(sequences<>{{0}}, even)(0));
    torch.insert(torch_sample(seed)(sequences<>{{0}}, even)(0));
    ranked.insert(argmax(any_ranker<>(sample{seed}).rank(sequences<>{{0}}, even))());
  }
  CHECK((own.size() == 4 && torch.size() == 4 && ranked.size() == 4));

  const auto reason = [](any_stop<> stop, index_t length) {
    sequences<> row{id_list(length - 1, 0)};
    row.append(only(0));
    return static_cast<finish_reason>(stop(row)(0));
  };
  CHECK(reason(stop_at_position_limit(counter()), 100) == finish_reason::none);
  CHECK(reason(stop_at_position_limit(counter()), 101) == finish_reason::context);
  CHECK(reason(stop_after_time(std::chrono::hours(1)), 2) == finish_reason::none);

  const auto model = counter();
  const sequences<> prompt{{1}};
  const auto open = unfinished_sequences(prompt);
  auto choose = suppress_tokens{{2}} | sequence_bias({{{5}, 1}}) | greedy{};
  auto stop = stop_at_length({1});
  const auto [next, left] = advance(model(model.start(prompt)), open, {}, choose, stop);
  CHECK((next.tokens.last_tokens()(0) == 5 && !left(0)));
  CHECK(!update_unfinished_sequences({8, 9}, only(8), open)(0));
  CHECK(decode([](int x, int y) { return std::pair{x + 1, y}; }, after_steps{3}, 0, 0).first == 3);
  CHECK(sequences<>{{1, 2}}.started_with(5).last_tokens()(0) == 5);

  sequences<> rows{{1}};
  rows.reorder(row_list{0, 0});
  rows.reorder(row_list{1});
  CHECK(rows.copy_index(0) != 0);
  rows.renumber();
  CHECK(rows.copy_index(0) == 0);
}

TEST_CASE("0.1: each option of a beam search has its effect") {
  const auto search_with = [](const beam_options<>& options, const auto& model, int most_steps = 9) {
    auto input = model.start({{0}});
    beam_search<> search(input.tokens, options);
    for (int i = 0; i < most_steps && !search.done(); ++i) {
      auto output = model(std::move(input));
      const beam_step next = search.advance(output.tokens, output.logits);
      input = output_to_input(model, std::move(output), next);
    }
    search.finish(finish_reason::time);
    return std::vector(search.results(0).begin(), search.results(0).end());
  };
  const auto model = misleading_model();
  const auto two = search_with({.num_beams = 2, .num_return_sequences = 2, .length_penalty = 2, .limit = {2}}, model);
  CHECK((two.size() == 2 && two[0].ids == id_list{2, 3} && two[1].ids == id_list{1, 1}));
  CHECK(two[0].score == Approx(std::log(0.36) / 4));
  CHECK(search_with({.num_beams = 1, .limit = {2}}, model)[0].ids == id_list{1, 1});
  CHECK(search_with({.num_beams = 2, .limit = {2}, .processor = suppress_tokens{{2}}}, model)[0].ids == id_list{1, 1});

  const generated_sequence ended = search_with({.limit = {5}, .stop = stop_at_eos({3})}, model)[0];
  CHECK((ended.ids == id_list{2, 3} && ended.finish_reason == finish_reason::eos));
  const generated_sequence endless = search_with({.limit = {5}}, model)[0];
  CHECK((endless.ids.size() == 5 && endless.finish_reason == finish_reason::length));
  const generated_sequence cut = search_with({.num_beams = 2}, model, 1)[0];
  CHECK((cut.ids == id_list{1} && cut.finish_reason == finish_reason::time));

  id_set firsts;
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    firsts.insert(
        search_with({.num_beams = 1, .limit = {1}, .ranker = sample{seed}}, table_model({{0, 0, 0, 0}}))[0].ids[0]);
  CHECK(firsts.size() > 1);
}

}  // namespace api_0_2::step_effects
