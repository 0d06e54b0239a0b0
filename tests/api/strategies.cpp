// A loop over a strategy, with its continuations and its record.

#include <cmath>

#include <range/v3/range/conversion.hpp>

#include <gradus/streams.hpp>

#include "fixtures.hpp"

using namespace api_0_1;

TEST_CASE("0.2: a loop over a strategy") {
  const auto model = counter();
  const sequences<> prompts{{6}};
  any_strategy<> search = token_by_token<>(
      strategy_steps<>{.processor = {}, .selector = greedy{}, .stop = stop_at_eos({9}), .position_limit = {}}, 1);
  static_assert(strategy<any_strategy<>> && strategy<beam_search<>> && strategy<group_beam_search<>> &&
                strategy<contrastive_search<>> && strategy<particle_search<>> && processor<dola>);
  const auto advance = [&](auto output, generation_record<> record) {
    const scores<> logits = scores_of(model, output);
    const continuation<> next = search(output.tokens, logits);
    record.add(next, logits);
    return std::pair{output_to_input(model, std::move(output), next), record};
  };
  const auto step =
      step_of(model, advance, step_options{.hidden = {}, .threads = 1, .use_cache = true, .trim_logits = true});
  generation_record<> record(search, prompts,
                             record_options{.on_token = {},
                                            .top_logprobs = 1,
                                            .cancel = {},
                                            .max_time = 1e6,
                                            .seed = 4,
                                            .new_tokens_bound = 9,
                                            .length_bound = 9,
                                            .runs_ahead = false});
  decode(without_finished_rows(with_static_shapes(with_speculation(step, search, {}), std::nullopt), model, search),
         all_sequences_finished, model.start(prompts), record);
  const generated_sequence found = record.finish().sequences[0][0];
  CHECK((record.done() && found.ids == id_list{7, 8, 9} &&
         found.top_logprobs[0][0] == token_logprob{7, found.logprobs[0]} && found.seed == 4U));

  const static_shape_options shapes{
      .bucket_width = 8, .graphs = graph_scope::whole_step, .graph_for_prompt = false, .reuse_cache = false};
  CHECK_THROWS_AS(with_static_shapes(step, shapes), failure);
  generation_plan<> plan = plan_generation(model, prompts, {.max_new_tokens = 2});
  CHECK(decode(generation_step(model, plan), all_sequences_finished, plan.start(model, prompts),
               generation_record(plan.strategy, prompts, plan.record))
            .second.finish()
            .sequences[0][0]
            .ids == id_list{7, 8});
}

TEST_CASE("0.2: continuations") {
  const std::vector<continuation_entry> rows{
      {.parent = 0, .token = 5, .logprob = -1, .reason = finish_reason::none, .score = unscored, .group = 0}};
  const std::vector<continuation_entry> endings{{0, no_token, 0, finish_reason::stop, discarded_score}};
  const continuation<> next = continuation_of(rows, endings);
  CHECK((next.size() == 2 && next.rows() == 1 && next.endings == 1 && next.tokens(0) == 5 && next.logprobs(0) == -1));
  CHECK((next.reasons(0) == 0 && next.scores && next.groups && entries_of(next)[0].goes_on()));
  CHECK(parent_rows<>(next.parents.value().on_device()).on_host() == row_list{0, 0});
  const strategy_traits traits{
      .max_rows = 2,
      .num_return_sequences = 1,
      .kept_in_group = 1,
      .independent = false,
      .hidden = hidden_request{.hidden_states = true, .last_hidden_state = false, .whole_prompt = false},
      .static_shapes = false};
  CHECK(traits.hidden.any());
}

TEST_CASE("0.2: streams and scores") {
  const auto tokens =
      generation_stream(counter(), sequences<>{{7}}, {.num_beams = 2, .top_logprobs = 2}) | ranges::to<std::vector>;
  CHECK((tokens.size() == 2 && tokens[1].id == 9 && tokens[1].top_logprobs.size() == 2));
  CHECK(score_prompts(counter(), sequences<>{{1, 2}}, {.top_logprobs = 1})[0].top_logprobs[0][0].id == 2);
  const scores<> two(from_values<score_matrix<>>({2, 2}, {0, 1, 3, 2}));
  const auto best = best_log_probabilities(two.with_values(select_rows(two, row_list{1})), 1);
  CHECK(best.indices(0, 0) == 0);
  CHECK(best.values(0, 0) == Approx(-std::log(1 + std::exp(-1))));
}

TEST_CASE("0.2: the new options, by name") {
  const generation_options options = parse_options(
      "top_n_sigma=1,xtc_probability=0.5,xtc_threshold=0.2,distinct_seeds,num_beam_groups=2,diversity_penalty=1,"
      "penalty_alpha=0.5,"
      "dola_layers=high,dry_multiplier=1,dry_base=2,dry_allowed_length=3,dry_sequence_breakers=[\"x\"],top_logprobs=4");
  CHECK((options.top_n_sigma && options.xtc_probability && options.xtc_threshold && options.distinct_seeds &&
         options.num_beam_groups && options.diversity_penalty && options.penalty_alpha));
  CHECK((options.dry_multiplier && options.dry_base && options.dry_allowed_length && options.dry_sequence_breakers &&
         options.top_logprobs));
  CHECK((options.dola_layers.value().part == layer_choice::high && layer_choice(row_list{1}).layers.size() == 1));
}
