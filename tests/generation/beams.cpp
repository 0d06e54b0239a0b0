#include <numeric>

#include "fixtures.hpp"

namespace {

double total_logprob(const std::function<row(const ids&)>& next, ids tokens, const ids& continuation) {
  double total = 0;
  for (const token_id id : continuation) {
    const row logits = next(tokens);
    total += logits[id] - std::log(std::accumulate(logits.begin(), logits.end(), 0.0,
                                                   [](double sum, float v) { return sum + std::exp(v); }));
    tokens.push_back(id);
  }
  return total;
}

/// A model that, like a cache, remembers the tokens that it has seen and reads only the new ones.
template <bool Reorderable>
struct remembering_model {
  struct memory {
    std::vector<ids> seen;
    void reorder(std::span<const index_t> parents)
      requires Reorderable
    {
      const auto before = std::exchange(seen, {});
      for (const index_t parent : parents) seen.push_back(before[parent]);
    }
  };
  using input = model_input<sequences<cpu>, memory>;

  [[nodiscard]] special_token_ids special_tokens() const { return {.eos = {0}}; }
  [[nodiscard]] input start(const sequences<cpu>& prompts) const {
    return {prompts, {std::vector<ids>(prompts.size())}};
  }

  auto operator()(input in) const {
    row all;
    for (index_t i = 0; i < in.tokens.size(); ++i) {
      ids& seen = in.state.seen[i];
      for (const token_id id : in.tokens[i].tokens.subspan(seen.size())) seen.push_back(id);
      for (const float value : chaotic(seen)) all.push_back(value);
    }
    return model_output{from_values<score_matrix<cpu>>({in.tokens.size(), 12}, all), std::move(in.tokens),
                        std::move(in.state)};
  }
};

}  // namespace

TEMPLATE_TEST_CASE("with enough beams, the search is exhaustive", "", cpu, emulated) {
  std::pair<double, ids> best{-HUGE_VAL, {}};
  for (token_id i = 0; i < 12 * 12 * 12; ++i) {
    const ids continuation{i / 144, i / 12 % 12, i % 12};
    best = std::max(best, {total_logprob(chaotic, {5}, continuation), continuation});
  }
  const auto result =
      generate(scripted<TestType>(chaotic), sequences<TestType>{{5}}, {.max_new_tokens = 3, .num_beams = 144});
  const generated_sequence& found = result.sequences[0][0];
  CHECK(found.ids == best.second);
  CHECK(std::abs(found.score - best.first / 3) < 1e-5);
  CHECK(std::abs(std::accumulate(found.logprobs.begin(), found.logprobs.end(), 0.0) - best.first) < 1e-5);
  CHECK(found.finish_reason == finish_reason::length);
}

TEST_CASE("a model's state follows the beams, whether it can be reordered or not") {
  const sequences<cpu> prompts{{1, 2}, {3}};
  const generation_options options{.max_new_tokens = 9, .num_beams = 3, .num_return_sequences = 3};
  const auto expected = generate(scripted(chaotic, {.eos = {0}}), prompts, options).sequences;
  for (const auto& actual : {generate(remembering_model<true>{}, prompts, options),
                             generate(remembering_model<false>{}, prompts, options)}) {
    CHECK(ids_of(actual.sequences[0]) == ids_of(expected[0]));
    CHECK(ids_of(actual.sequences[1]) == ids_of(expected[1]));
  }
}

TEST_CASE("beams add log-probabilities, not logits") {
  const auto shifted = [](const ids& tokens) {
    row next = chaotic(tokens);
    for (float& value : next) value += tokens.back() % 2 == 0 ? 100 : 0;
    return next;
  };
  const generation_options options{.max_new_tokens = 6, .num_beams = 3, .num_return_sequences = 2};
  CHECK(ids_of(generate(scripted(shifted, {.eos = {0}}), sequences<cpu>{{1}}, options).sequences[0]) ==
        ids_of(generate(scripted(chaotic, {.eos = {0}}), sequences<cpu>{{1}}, options).sequences[0]));
}

TEMPLATE_TEST_CASE("beams keep to the allowed tokens, and dead beams are never returned", "", cpu, emulated) {
  const auto run = [](auto processor) {
    return generate(scripted<TestType>(chaotic), sequences<TestType>{{1}},
                    {.max_new_tokens = 3, .num_beams = 3, .num_return_sequences = 3}, {.processor = processor});
  };
  CHECK(ids_of(run(allowed_tokens([](sequence_view) { return ids{7}; })).sequences[0]) == std::vector<ids>{{7, 7, 7}});
  CHECK_FAILS(run([](const auto&, auto candidates) { return candidates.dense() + masked; }), invalid_scores,
              "all masked");
  CHECK_FAILS(run([](const auto&, auto candidates) { return candidates.dense() * NAN; }), invalid_scores, "NaN");
}

TEST_CASE("steps with state see each beam's own tokens") {
  struct shadow : remembering_model<true>::memory {
    void start(const sequences<cpu>& context) { seen.resize(context.size()); }
    void accept(const sequences<cpu>& context) {
      for (index_t i = 0; i < context.size(); ++i) seen[i].push_back(context[i].tokens.back());
    }
    bool operator()(sequence_view each) const {
      CHECK(seen.at(each.row) == ids(each.generated.begin(), each.generated.end()));
      return false;
    }
    void operator()(sequence_view each, std::span<float>) const { (*this)(each); }
  };
  const char* options =
      GENERATE("num_beams=3", "num_beams=2,do_sample,seed=1", "do_sample,seed=1,num_return_sequences=3");
  generate(scripted(chaotic, {.eos = {0, 1}}), sequences<cpu>{{1}, {2, 3}},
           laid_over(parse_options(options), {.max_new_tokens = 7}),
           {.processor = per_row(shadow{}), .stop = per_row(shadow{})});
}

TEST_CASE("beam search streams the settled prefix before it ends") {
  int calls = 0;
  int calls_at_first_token = 0;
  const auto model = scripted([&](const ids& tokens) { return ++calls, chaotic(tokens); });
  generate(model, sequences<cpu>{{1}}, {.max_new_tokens = 40, .num_beams = 2},
           {.on_token = [&](const streamed_token&) { calls_at_first_token += calls_at_first_token == 0 ? calls : 0; }});
  CHECK(calls_at_first_token > 0);
  CHECK(calls_at_first_token < calls / 2);
}

TEST_CASE("a search that was made as a strategy has no record to ask") {
  beam_search<cpu> search(beam_options<cpu>{.num_beams = 2});
  CHECK_FAILS(search.done(), invalid_argument, "done");
  CHECK_FAILS(search.results(0), invalid_argument, "results");
  CHECK_FAILS(search.settled(0), invalid_argument, "settled");
  CHECK_FAILS(search.advance(history({1}), one_row({0, 1})), invalid_argument, "advance");
  CHECK_FAILS(search.finish(finish_reason::time), invalid_argument, "finish");
}
