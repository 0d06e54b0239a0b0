#include "fixtures.hpp"

TEMPLATE_TEST_CASE("the newer methods and samplers give cpu's tokens", "[gpu]", emulated, gpu<0>) {
  const std::string options =
      GENERATE(as<std::string>{}, "penalty_alpha=0.6,top_k=3", "dola_layers=[0,1],static_shapes,bucket_width=4",
               "num_beams=4,num_beam_groups=2,diversity_penalty=1,static_shapes,bucket_width=4",
               "do_sample,seed=1,dry_multiplier=3,dry_allowed_length=1,xtc_probability=0.5,xtc_threshold=0.05,top_n_"
               "sigma=1.5,"
               "static_shapes,bucket_width=8,ignore_eos") +
      ",max_new_tokens=12,top_logprobs=2";
  CAPTURE(options);
  const generation_result actual = run(load<TestType>("llama"), options);
  const generation_result expected = run(load<cpu>("llama"), options);
  check_same(actual, expected);
  CHECK(actual.sequences[2][0].top_logprobs.back().at(1).id == expected.sequences[2][0].top_logprobs.back().at(1).id);
}

TEST_CASE("particles give cpu's tokens", "[gpu]") {
  const auto on = []<class Device>(Device) {
    const auto particles = [](strategy_steps<Device> steps) {
      return particle_search<Device>(std::move(steps), {.particles = 6, .seed = 1});
    };
    return run(load<Device>("llama"), "max_new_tokens=6,no_repeat_ngram_size=1", some_prompts, {.strategy = particles});
  };
  check_same(on(gpu<0>{}), on(cpu{}));
}

TEST_CASE("a hand-written loop replays one graph for a step, and speculates") {
  const auto model = load<emulated>("llama");
  token_by_token<emulated> search({.selector = sample{3}, .stop = stop_at_length({20})});
  const auto step = step_of(model, [&](auto output, auto record) {
    const auto next = search(output.tokens, output.logits);
    record.add(next, output.logits);
    return std::pair{output_to_input(model, std::move(output), next), std::move(record)};
  });
  const auto loop = [&](auto adapted, const std::vector<ids>& prompts, const auto& until) {
    const sequences<emulated> rows(prompts);
    generation_record record(search, rows, {.new_tokens_bound = 20, .runs_ahead = true});
    decode(std::move(adapted), until, model.start(rows), record);
    const generation_result result = record.finish();
    check_same(result, run(load<cpu>("llama"), "do_sample,seed=3,top_k=0,max_new_tokens=20,ignore_eos_token", prompts));
    return result.statistics;
  };

  std::vector<device_counters> seen;
  const auto note = [&](const auto&... /*states*/) { return seen.push_back(emulated_counters()), false; };
  CHECK(loop(with_static_shapes(step, {{.graphs = graph_scope::whole_step}}), some_prompts,
             all_sequences_finished || note)
            .graphs == 1);
  CHECK(seen.at(19).launches == seen[1].launches + 18);
  CHECK(seen[19].synchronizations == seen[0].synchronizations);

  const auto draft = draft_model(model, {.max_tokens = 4, .min_probability = 0});
  CHECK(loop(with_speculation(step, search, draft, ids{}), {{5, 9}}, all_sequences_finished).iterations == 4);
}
