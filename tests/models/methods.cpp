// The methods that transformers 4 had, against what it gave, and the hidden states that they read.

#include <fstream>
#include <map>

#include "fixtures.hpp"
#include "support/models.hpp"

TEMPLATE_TEST_CASE("diverse beams, contrastive search and DoLa give transformers' tokens, in ragged batches", "", cpu,
                   emulated) {
  std::map<std::string, auto_model<TestType>> models;
  std::ifstream file(parity / "expected" / "methods.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    const json recorded = json::parse(line);
    const std::string name = recorded["model"];
    if (!models.contains(name)) models.emplace(name, auto_model<TestType>::load(tiny(name)));
    check_case(models.at(name), recorded, 0, 3);
    if (count % 5 == 0) check_case(models.at(name), recorded, 0, 3, ",!use_cache,!trim_logits");
    if (count % 3 == 0 && line.find("penalty_alpha") == std::string::npos)
      check_case(models.at(name), recorded, 0, 3, ",static_shapes,bucket_width=4");
  }
  CHECK(count == 150);
}

TEST_CASE("they do so with published models too", "[published]") {
  std::ifstream file(parity / "expected" / "methods_published.jsonl");
  std::map<std::string, auto_model<>> models;
  for (std::string line; std::getline(file, line);) {
    const json recorded = json::parse(line);
    const std::string name = recorded["model"];
    const auto folder = support::real_model(name);
    if (!folder) return;
    if (!models.contains(name)) models.emplace(name, auto_model<>::load(*folder));
    check_case(models.at(name), recorded, 0, 3);
  }
  CHECK(models.size() == 2);
}

TEST_CASE("a step sees the hidden states of ragged prompts, also after the final norm") {
  const auto model = auto_model<>::load(tiny(GENERATE("llama", "gpt2")));
  const std::vector<ids> prompts{{5, 6}, ids(60, 7), {8, 9, 10}};
  int calls = 0;
  const auto look = [&](const sequences<cpu>& rows, const scores<cpu>& logits) {
    const hidden_outputs<cpu>& hidden = logits.hidden();
    CHECK(hidden.last_hidden_state.sizes()[1] == (calls++ == 0 ? 60 : 1));
    CHECK(std::ssize(hidden.hidden_states) == model.config().layers + 1);
    CHECK(host(select<axis::seq>(hidden.unembed(hidden.last_hidden_state), -1)) == host(logits.dense()));
    CHECK(host(select<axis::seq>(hidden.head(hidden.hidden_states.back()), -1)) == host(logits.dense()));
    for (index_t row = 0; row < rows.size(); ++row) {
      const index_t count = std::min(rows.length(row), hidden.last_hidden_state.sizes()[1]);
      const auto alone = model(model.start({ids(rows[row].tokens.begin(), rows[row].tokens.end())}),
                               {.positions = count, .hidden_states = true, .last_hidden_state = true});
      const auto own = [&](const hidden_tensor<cpu>& x) {
        return host(slice<axis::seq>(select<axis::batch>(x, row), {-count}));
      };
      CHECK(own(hidden.last_hidden_state) == host(alone.state.last_hidden_state));
      CHECK(own(hidden.hidden_states[1]) == host(alone.state.hidden_states[1]));
    }
    return logits;
  };
  generate(model, sequences<cpu>(prompts),
           parse_options("max_new_tokens=2,ignore_eos_token,do_sample,top_k=0,num_return_sequences=2"),
           {.after_filters = look, .hidden = {.hidden_states = true, .last_hidden_state = true, .whole_prompt = true}});
  CHECK(calls == 2);
  CHECK_FAILS(generate(model, sequences<cpu>(prompts), {}, {.processor = look}), unsupported, "no hidden states");
}

TEST_CASE("a state's hidden states follow its rows") {
  const auto model = llama<cpu>::load(tiny("llama"));
  auto output = model(model.start({{5}, {6}}), {.hidden_states = true, .last_hidden_state = true});
  const auto second = [](const hidden_tensor<cpu>& x) { return host(select<axis::batch>(x, 1)); };
  const auto expected = std::pair{second(output.state.hidden_states[1]), second(output.state.last_hidden_state)};
  output.state.reorder(std::array{index_t{1}});
  CHECK((std::pair{host(output.state.hidden_states[1]), host(output.state.last_hidden_state)} == expected));
}

TEST_CASE("a loop may pad a row that has ended past the model's positions") {
  const auto model = gpt2<cpu>::load(tiny("gpt2"));
  const sequences<cpu> prompts{ids(*model.position_limit(), 5), {6}};
  const auto expected = generate(model, prompts, {.max_new_tokens = 6, .ignore_eos_token = true}).sequences;
  token_by_token<cpu> search({.stop = stop_at_length({6}) || stop_at_position_limit(model)});
  const auto step = [&](auto input, auto record) {
    auto output = model(std::move(input));
    const auto next = search(output.tokens, output.logits);
    record.add(next, output.logits);
    return std::pair{output_to_input(model, std::move(output), next), record};
  };
  const auto actual = decode(step, all_sequences_finished, model.start(prompts), generation_record(search, prompts))
                          .second.finish()
                          .sequences;
  CHECK((actual[0][0].ids == expected[0][0].ids && actual[0][0].finish_reason == finish_reason::context));
  CHECK(actual[1][0].logprobs == expected[1][0].logprobs);
}

TEST_CASE("contrastive search ends at the model's last position with the likeliest token") {
  const auto model = gpt2<cpu>::load(tiny("gpt2"));
  const sequences<cpu> prompt{ids(*model.position_limit(), 5)};
  const auto found =
      generate(model, prompt, parse_options("penalty_alpha=0.6,top_k=3,ignore_eos_token")).sequences[0][0];
  CHECK(found.ids == generate(model, prompt).sequences[0][0].ids);
  CHECK(found.finish_reason == finish_reason::context);
}

TEST_CASE("options of the methods that cannot work are refused by name") {
  const auto run = [](const char* name, const char* options) {
    return generate(auto_model<>::load(tiny(name)), sequences<cpu>{{5}}, parse_options(options));
  };
  CHECK_FAILS(run("llama", "num_beams=3,num_beam_groups=2,diversity_penalty=1"), invalid_argument, "num_beam_groups",
              "divide");
  CHECK_FAILS(run("llama", "num_beams=4,num_beam_groups=2"), invalid_argument, "diversity_penalty");
  CHECK_FAILS(run("llama", "num_beams=4,diversity_penalty=1"), invalid_argument, "num_beam_groups");
  CHECK_FAILS(run("llama", "penalty_alpha=0.5,do_sample"), invalid_argument, "penalty_alpha", "do_sample");
  CHECK_FAILS(run("llama", "penalty_alpha=1.5"), invalid_argument, "penalty_alpha");
  CHECK_FAILS(run("llama", "penalty_alpha=0.5,static_shapes,bucket_width=4"), unsupported, "static_shapes", "strategy");
  CHECK_FAILS(run("llama", "dola_layers=[2]"), invalid_argument, "dola_layers", "2");
  CHECK(run("llama", "dola_layers=[]").sequences[0][0].ids == run("llama", "").sequences[0][0].ids);
  CHECK_FAILS(run("llama", "dola_layers=low,num_beams=2"), invalid_argument, "dola_layers", "num_beams");
  CHECK_FAILS(run("t5", "dola_layers=high"), unsupported, "dola_layers", "encoder");
}

TEST_CASE("score refuses a text past the positions, whatever its tokens") {
  const auto model = auto_model<cpu>::load(tiny("llama"));
  const auto limit = static_cast<std::size_t>(model.position_limit().value());
  const token_id token = GENERATE(true, false) ? model.special_tokens().eos.at(0) : 5;
  // The model reads the prompt and all but the last token.
  CHECK(score(model, sequences<cpu>{{5}}, {ids(limit, token)})[0].logprobs.size() == limit);
  CHECK_FAILS(score(model, sequences<cpu>{{5}}, {ids(limit + 1, token)}), limit_exceeded, std::to_string(limit + 1));
  CHECK_FAILS(score_prompts(model, sequences<cpu>{ids(limit + 3, token)}), limit_exceeded, "positions");
}
