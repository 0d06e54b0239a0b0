#include <map>
#include <numeric>
#include <set>

#include "fixtures.hpp"

namespace {

row logprobs_of(row logits) {
  const double total =
      std::accumulate(logits.begin(), logits.end(), 0.0, [](double sum, float x) { return sum + std::exp(x); });
  for (float& x : logits) x -= static_cast<float>(std::log(total));
  return logits;
}

/// Takes each row's second best token.
template <class Device>
struct runner_up {
  strategy_steps<Device> steps;

  void start(const sequences<Device>& context) { steps.start(context); }
  void reorder(std::span<const index_t> rows) { steps.reorder(rows); }

  continuation<Device> operator()(sequences<Device> rows, const scores<Device>& logits) {
    const auto tokens = select<nth<1>>(best_tokens(steps.processor(rows, logits), 2).indices, 1);
    return {.tokens = tokens, .logprobs = log_probabilities(logits, tokens), .reasons = steps.append(rows, tokens)};
  }
};

/// Three tokens, of which 0 is the end.
row three_tokens(const ids& tokens) {
  row next = chaotic(tokens);
  next.resize(3);
  for (float& value : next) value /= 2;
  return next;
}

using text_weights = std::map<ids, double>;

/// Every text of up to four tokens, with the model's probability times `factor`.
void enumerate(const ids& text, double probability, const std::function<double(const ids&)>& factor,
               text_weights& all) {
  if (text.size() == 4 || (!text.empty() && text.back() == 0)) {
    all[text] = probability * factor(text);
    return;
  }
  ids tokens{1};
  for (const token_id id : text) tokens.push_back(id);
  for (token_id id = 0; const float logprob : logprobs_of(three_tokens(tokens))) {
    ids longer = text;
    longer.push_back(id++);
    enumerate(longer, probability * std::exp(logprob), factor, all);
  }
}

double sum_of(const text_weights& all) {
  return std::accumulate(all.begin(), all.end(), 0.0, [](double sum, const auto& each) { return sum + each.second; });
}

double total_variation(const text_weights& exact, text_weights found) {
  const double exact_sum = sum_of(exact);
  const double found_sum = sum_of(found);
  double distance = 0;
  for (const auto& [text, weight] : exact) distance += std::abs(weight / exact_sum - found[text] / found_sum) / 2;
  return distance;
}

}  // namespace

TEMPLATE_TEST_CASE("a hand-written loop gives generate's bits, and drops the rows that end", "", cpu, emulated) {
  index_t rows_read = 0;
  const auto model =
      scripted<TestType>([&](const ids& tokens) { return ++rows_read, chaotic(tokens); }, {.eos = {0}}, 12);
  std::vector<ids> prompts(16);
  for (token_id i = 0; i < 16; ++i) prompts[i].assign(1 + i % 12, i % 11 + 1);
  const sequences<TestType> start(prompts);
  const auto stop = stop_at_eos({0}) || stop_at_length({9}) || stop_at_position_limit(model);

  const auto check = [&](auto search, const char* options) {
    const auto expected = generate(model, start, parse_options(options));
    const index_t rows_of_generate = std::exchange(rows_read, 0);
    const auto step = [&](auto input, auto record) {
      auto output = model(std::move(input));
      const auto next = search(output.tokens, output.logits);
      record.add(next, output.logits);
      return std::pair{output_to_input(model, std::move(output), next), std::move(record)};
    };
    generation_record record(search, start);
    decode(without_finished_rows(step, model, search), all_sequences_finished, model.start(start), record);
    const generation_result actual = record.finish();
    CHECK(std::exchange(rows_read, 0) == rows_of_generate);
    // A prompt is read once for all its rows, and a row once for each further token that it gives.
    const index_t rows = 16 * search.traits().max_rows;
    CHECK(rows_of_generate < 16 + rows * (actual.statistics.iterations - 1));
    if (search.traits().independent) CHECK(rows_of_generate == 16 + actual.statistics.tokens_out - rows);
    for (std::size_t prompt = 0; prompt < 16; ++prompt) {
      REQUIRE(ids_of(actual.sequences[prompt]) == ids_of(expected.sequences[prompt]));
      CHECK(actual.sequences[prompt].back().logprobs == expected.sequences[prompt].back().logprobs);
      CHECK(actual.sequences[prompt].back().score == expected.sequences[prompt].back().score);
    }
  };
  check(token_by_token<TestType>({.processor = top_k{5}, .selector = sample{7}, .stop = stop}, 2),
        "max_new_tokens=9,do_sample,seed=7,top_k=5,num_return_sequences=2");
  check(beam_search<TestType>({.num_beams = 3, .num_return_sequences = 2, .limit = {9}, .stop = stop}),
        "max_new_tokens=9,num_beams=3,num_return_sequences=2");
}

TEMPLATE_TEST_CASE("generate runs a strategy of the caller's, with the options' steps", "", cpu, emulated) {
  const auto two_ahead = [](const ids& tokens) {
    row next = count_up(tokens);
    next[(tokens.back() + 2) % 10] = 3;
    next[(tokens.back() + 3) % 10] = 2;
    return next;
  };
  ids streamed;
  const generation_hooks<TestType> hooks{.on_token = [&](const streamed_token& token) { streamed.push_back(token.id); },
                                         .strategy = [](auto steps) { return runner_up<TestType>{std::move(steps)}; }};
  const auto model = scripted<TestType>(two_ahead, {.eos = {9}});
  const auto result =
      generate(model, sequences<TestType>{{5}, {0}}, {.max_new_tokens = 3, .suppress_tokens = ids{4}}, hooks);
  CHECK((result.sequences[0][0].ids == ids{7, 9} && result.sequences[0][0].finish_reason == finish_reason::eos));
  CHECK((result.sequences[1][0].ids == ids{2, 5, 7} && result.sequences[1][0].finish_reason == finish_reason::length));
  CHECK(streamed == ids{7, 2, 9, 5, 7});
  CHECK_FAILS(generate(model, sequences<TestType>{{5}}, {.num_beams = 2}, hooks), invalid_argument, "strategy",
              "num_beams");
}

TEST_CASE("a continuation that breaks the rules is refused") {
  const auto run = [](const continuation<cpu>& next) {
    auto search = [next](const sequences<cpu>& /*rows*/, const scores<cpu>& /*logits*/) { return next; };
    return generate(scripted(count_up), sequences<cpu>{{5}}, {},
                    {.strategy = [&](const auto& /*steps*/) { return search; }});
  };
  using entries = std::vector<continuation_entry>;
  CHECK_FAILS(run({}), shape_mismatch, "continuation", "0 tokens");
  CHECK_FAILS(run(continuation_of(entries{{3, 1}})), out_of_range, "parent", "3");
  CHECK_FAILS(run(continuation_of(entries{{0, no_token}})), invalid_argument, "no token");
  CHECK_FAILS(run(continuation_of(entries{{0, 1}, {0, 2}})), limit_exceeded, "more rows", "traits");
  CHECK_FAILS(run(continuation_of(entries{{.parent = 0, .token = 1, .score = discarded_score}})), invalid_scores,
              "prompt 0");
}

TEST_CASE("a record keeps the text so far when a step throws") {
  const auto model = scripted(
      [](const ids& tokens) { return tokens.size() < 3 ? count_up(tokens) : throw std::runtime_error("broken"); });
  const sequences<cpu> prompt{{4}};
  auto plan = plan_generation(model, prompt, {});
  generation_record record(plan.strategy, prompt, plan.record);
  CHECK_THROWS_WITH(decode(generation_step(model, plan), all_sequences_finished, plan.start(model, prompt), record),
                    "broken");
  CHECK(record.finish().sequences[0][0].ids == ids{5, 6});
}

TEST_CASE("equal particles are one sequence, so the likeliest text comes first") {
  // 1 0 has the probability 0.9 * 0.5, and 2 0 has 0.1 * 0.9. Yet a single particle of the second weighs more.
  const auto odds = [](const ids& text) {
    return logs_of(text.size() == 1 ? row{0, 0.9F, 0.1F} : text[1] == 1 ? row{0.5F, 0.5F, 0} : row{0.9F, 0.1F, 0});
  };
  const generation_hooks<> hooks{
      .processor = allowed_tokens([](sequence_view text) { return text.generated.empty() ? ids{1, 2} : ids{0}; }),
      .strategy = [](auto steps) { return particle_search<cpu>(std::move(steps), {.particles = 1000}); }};
  const generation_result result = generate(scripted(odds, {.eos = {0}}), sequences<cpu>{{1}, {2}}, {}, hooks);
  for (const std::vector<generated_sequence>& found : result.sequences) {
    REQUIRE(found.size() == 2);
    CHECK((found[0].ids == ids{1, 0} && found[1].ids == ids{2, 0}));
    // Three standard deviations of a share of 0.1 among 1000 draws are 0.03.
    CHECK(std::exp(found[0].score) == Approx(0.45).margin(0.03 * 0.5));
    CHECK(std::exp(found[1].score) == Approx(0.09).margin(0.03 * 0.9));
  }
}

TEST_CASE("particles approach the exact distribution, given a mask or a weight") {
  // Once a text has a 1, it may have no 2 and may not end early. So a mask alone begins with 1 too often.
  const auto has_one = [](std::span<const token_id> text) { return std::count(text.begin(), text.end(), 1) > 0; };
  const auto allows = [&](const ids& text) {
    return std::all_of(std::find(text.begin(), text.end(), 1), text.end(), [](token_id id) { return id == 1; }) ? 1.0
                                                                                                                : 0.0;
  };
  const auto mask = allowed_tokens([&](sequence_view text) { return has_one(text.generated) ? ids{1} : ids{0, 1, 2}; });
  const auto twos = [](std::span<const token_id> text) {
    return static_cast<double>(std::count(text.begin(), text.end(), 2));
  };

  generation_hooks<> hooks;
  particle_options options{.resample_below = GENERATE(0.5, 2.0)};
  std::function<double(const ids&)> factor = allows;
  SECTION("a mask") { hooks.processor = mask; }
  SECTION("a weight that rules out") {
    options.log_weight = [&](sequence_view text) {
      return std::log(allows({text.generated.begin(), text.generated.end()}));
    };
  }
  SECTION("a soft weight") {
    factor = [&](const ids& text) { return std::exp(twos(text)); };
    options.log_weight = [&](sequence_view text) { return twos(text.generated); };
  }
  text_weights exact;
  enumerate({}, 1, factor, exact);

  const auto model = scripted(three_tokens, {.eos = {0}});
  const auto mean_distance = [&](index_t particles, double& mass) {
    double distance = 0;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      options.particles = particles;
      options.seed = seed;
      hooks.strategy = [&](auto steps) { return particle_search<cpu>(std::move(steps), options); };
      text_weights found;
      const generation_result result = generate(model, sequences<cpu>{{1}}, {.max_new_tokens = 4}, hooks);
      for (const generated_sequence& each : result.sequences[0]) found[each.ids] += std::exp(each.score);
      distance += total_variation(exact, found) / 4;
      mass += sum_of(found) / 4;
    }
    return distance;
  };
  double mass = 0;
  const double few = mean_distance(32, mass);
  const double many = mean_distance(3200, mass = 0);
  CAPTURE(few, many);
  CHECK((many < 0.04 && many < few / 4));
  CHECK(std::abs(mass / sum_of(exact) - 1) < 0.04);

  text_weights masked_only;
  const auto plain =
      generate(model, sequences<cpu>{{1}}, parse_options("max_new_tokens=4,do_sample,seed=1,num_return_sequences=1000"),
               {.processor = hooks.processor});
  for (const generated_sequence& each : plain.sequences[0]) ++masked_only[each.ids];
  CHECK(total_variation(exact, masked_only) > 0.15);
}

TEST_CASE("copies of a row draw apart, and keyed noise is the same in any batch") {
  sequences<cpu> rows{{1, 2}, {3}};
  const row alone = host(uniform_noise(sequences<cpu>{{3}}, 9, "test", 4000));
  rows.reorder(std::vector<index_t>{1, 0, 1, 1});
  rows.reorder(std::vector<index_t>{0, 2, 2, 3});
  const auto noise = uniform_noise(rows, 9, "test", 4000);
  CHECK(host(select<axis::batch>(noise, 0)) == alone);
  CHECK(std::set(noise.data(), noise.data() + noise.element_count()).size() > 15'900);
  CHECK(host(uniform_noise(sequences<cpu>{{3}}, 9, "other", 4000)) != alone);
  CHECK(host(uniform_noise(sequences<emulated>{{3}}, 9, "test", 4000)) == alone);
  CHECK(std::abs(std::count_if(alone.begin(), alone.end(), [](float x) { return x > 0 && x < 0.25; }) - 1000) < 90);
}

TEST_CASE("without a seed, equal prompts draw apart, each with the seed that gives it alone") {
  const auto model = scripted(chaotic);
  const generation_options options =
      parse_options(GENERATE("do_sample", "do_sample,torch_rng", "do_sample,seed=4,distinct_seeds"));
  const auto batch =
      generate(model, sequences<cpu>{{1}, {1}, {1}}, laid_over({.max_new_tokens = 30}, options)).sequences;
  CHECK((batch[0][0].ids != batch[1][0].ids && batch[1][0].ids != batch[2][0].ids));
  for (const auto& of_prompt : batch) {
    const generation_options alone = laid_over({.max_new_tokens = 30, .seed = of_prompt[0].seed}, options);
    CHECK(generate(model, sequences<cpu>{{1}}, alone).sequences[0][0].ids == of_prompt[0].ids);
  }
}

TEST_CASE("a step after the filters sees what they have left") {
  index_t left = 0;
  const auto count = [&](const sequences<cpu>& /*rows*/, const scores<cpu>& logits) {
    left = std::ssize(survivors(host(logits.dense())));
    return logits;
  };
  generate(scripted(chaotic), sequences<cpu>{{1}}, parse_options("max_new_tokens=1,do_sample,top_k=3"),
           {.after_filters = count});
  CHECK(left == 3);
}

TEMPLATE_TEST_CASE("top_logprobs are the model's own, for every strategy, in results and in the stream", "", cpu,
                   emulated) {
  const std::string options = GENERATE("", "do_sample,seed=1,num_return_sequences=2,temperature=2,ignore_eos",
                                       "num_beams=3,num_return_sequences=2");
  std::map<std::pair<index_t, index_t>, std::vector<std::vector<token_logprob>>> streamed;
  const auto listen = [&](const streamed_token& token) {
    streamed[{token.prompt, token.sequence}].push_back(token.top_logprobs);
  };
  const std::vector<ids> prompts{{5, 1}, {7}};
  const auto model = scripted<TestType>(chaotic, {.eos = {0}});
  const auto result =
      generate(model, sequences<TestType>(prompts),
               parse_options("max_new_tokens=5,top_logprobs=3,repetition_penalty=2," + options), {.on_token = listen});
  for (index_t prompt = 0; prompt < 2; ++prompt) {
    for (index_t i = 0; const generated_sequence& sequence : result.sequences[prompt]) {
      REQUIRE(sequence.top_logprobs.size() == sequence.ids.size());
      CHECK(streamed[{prompt, i++}] == sequence.top_logprobs);
      CHECK(score(model, sequences<TestType>{prompts[prompt]}, {sequence.ids}, {.top_logprobs = 3})[0].top_logprobs ==
            sequence.top_logprobs);
      ids tokens = prompts[prompt];
      for (std::size_t place = 0; place < sequence.ids.size(); tokens.push_back(sequence.ids[place++])) {
        row left = logprobs_of(chaotic(tokens));
        REQUIRE(sequence.top_logprobs[place].size() == 3);
        for (const auto [id, logprob] : sequence.top_logprobs[place]) {
          CHECK(id == std::max_element(left.begin(), left.end()) - left.begin());
          CHECK(std::abs(logprob - std::exchange(left[id], masked)) < 1e-5);
        }
      }
    }
  }
}

TEST_CASE("top_logprobs lists no token that the model rules out, and has a limit") {
  const auto model = scripted([](const ids& /*tokens*/) { return row{masked, 0, masked}; });
  const auto top =
      generate(model, sequences<cpu>{{1}}, {.max_new_tokens = 1, .top_logprobs = 5}).sequences[0][0].top_logprobs;
  CHECK(top[0] == std::vector<token_logprob>{{1, 0}});
  CHECK_FAILS(generate(model, sequences<cpu>{{1}}, {.top_logprobs = 257}), limit_exceeded, "top_logprobs");
}

TEST_CASE("score reads a prompt once for all its continuations, and scores whole prompts") {
  int reads = 0;
  const ids shared{4, 5, 6};
  const auto model = scripted([&](const ids& tokens) { return reads += tokens == shared ? 1 : 0, chaotic(tokens); });
  const std::vector<ids> continuations{{1, 2, 3}, {7}, {1, 9}};
  const auto together = score(model, sequences<cpu>{shared}, continuations);
  const auto repeated = score(model, sequences<cpu>{shared, {8}, shared}, continuations);
  CHECK(reads == 2);
  CHECK(repeated[2].logprobs == together[2].logprobs);
  CHECK(std::abs(together[2].logprobs[1] - logprobs_of(chaotic({4, 5, 6, 1}))[9]) < 1e-5);

  const auto whole = score_prompts(model, sequences<cpu>{{4, 5, 6, 1, 9}, {4}});
  REQUIRE(whole[0].logprobs.size() == 4);
  CHECK(std::abs(whole[0].logprobs[0] - logprobs_of(chaotic({4}))[5]) < 1e-5);
  CHECK(whole[0].logprobs[3] == together[2].logprobs[1]);
  CHECK(whole[1].logprobs.empty());
}

TEST_CASE("the greedy loop heeds neither the length nor the scores of a row that has ended") {
  const auto model = scripted([](const ids& tokens) { return tokens.back() == 0 ? row(10, masked) : count_up(tokens); },
                              {.eos = {9}, .pad = 0}, 4);
  const sequences<cpu> prompts{GENERATE(ids{5, 6, 7, 8}, ids{8}), {6}};
  const auto step = [&](auto input, auto unfinished) {
    auto output = model(std::move(input));
    auto [next, remaining] = greedy_next_tokens(output.logits, unfinished, model.special_tokens());
    return std::pair{output_to_input(std::move(output), prep_next(next)), remaining};
  };
  const auto rows =
      decode(step, all_sequences_finished, model.start(prompts), unfinished_sequences(prompts)).first.tokens;
  CHECK(ids(rows[0].generated.begin(), rows[0].generated.end()) == ids{9, 0, 0});
  CHECK(ids(rows[1].generated.begin(), rows[1].generated.end()) == ids{7, 8, 9});
}

TEST_CASE("a state that is started afresh keeps the cache's options, and a drafter that cannot work is refused") {
  struct forgetful {
    struct memory {
      cache_format format;
    };
    using input = model_input<sequences<cpu>, memory>;

    [[nodiscard]] static special_token_ids special_tokens() { return {.eos = {9}}; }
    [[nodiscard]] static input start(const sequences<cpu>& prompts, const cache_options& cache = {}) {
      return {prompts, {cache.format}};
    }
    auto operator()(input in) const {
      CHECK(in.state.format == cache_format::f16);
      auto output = scripted(count_up)({in.tokens});
      return model_output{output.logits, std::move(in.tokens), in.state};
    }
  };
  CHECK(generate(forgetful{}, sequences<cpu>{{8}, {6}}, {.kv_cache_f16 = true}).sequences[1][0].ids == ids{7, 8, 9});
  const forgetful model;
  const sequences<cpu> prompts{{8}, {6}};
  auto plan = plan_generation(model, prompts, {.kv_cache_f16 = true});
  generation_record record(plan.strategy, prompts, plan.record);
  decode(generation_step(model, plan), all_sequences_finished, plan.start(model, prompts), record);
  CHECK(record.finish().sequences[1][0].ids == ids{7, 8, 9});
  CHECK_FAILS(generate(forgetful{}, sequences<cpu>{{8}}, {}, {.draft = prompt_lookup()}), unsupported, "draft");
}
