// The adaptors of a decoding step, and the plan from which `generate` makes its own.

#include "tables.hpp"

namespace api_0_2::adaptors {

using namespace tables;

TEST_CASE("0.2: speculation saves calls, and finished rows leave the batch") {
  const auto model = counter();
  token_by_token<> search({.stop = stop_at_eos({9})});
  row_list rows_seen;
  const auto advance = [&](auto output, generation_record<> record) {
    rows_seen.push_back(output.tokens.size());
    const scores<> logits = scores_of(model, output);
    const continuation<> next = search(output.tokens, logits);
    record.add(next, logits);
    return std::pair{output_to_input(model, std::move(output), next), record};
  };
  const auto run = [&](auto step, const sequences<>& prompts, const record_options& options = {}) {
    rows_seen.clear();
    return decode(step, all_sequences_finished, model.start(prompts), generation_record<>(search, prompts, options))
        .second.finish();
  };
  const auto step = step_of<cpu>(model, advance);
  run(step, {{8}, {6}});
  CHECK(rows_seen == row_list{2, 2, 2});
  CHECK(run(without_finished_rows(step, model, search), {{8}, {6}}).sequences[1][0].ids == id_list{7, 8, 9});
  CHECK(rows_seen == row_list{2, 1, 1});

  id_list ends;
  index_t most = 0;
  const auto count_on = [&](const draft_request<>& request) {
    ends.assign(request.eos.begin(), request.eos.end());
    most = std::max(most, request.most);
    return id_list{request.context.last_tokens()(0) + 1};
  };
  const generation_result guessed = run(with_speculation(step, search, count_on), {{3}}, {.new_tokens_bound = 6});
  CHECK((guessed.sequences[0][0].ids == id_list{4, 5, 6, 7, 8, 9} && guessed.statistics.iterations < 6));
  CHECK((ends == id_list{9} && most < 6));
  run(with_speculation(step, search, count_on, id_list{8, 9}), {{3}});
  CHECK(ends == id_list{8, 9});

  id_list streamed;
  const generated_sequence timed =
      run(step, {{3}},
          {.on_token = [&](const streamed_token& token) { streamed.push_back(token.id); }, .max_time = 1e-9})
          .sequences[0][0];
  CHECK((timed.finish_reason == finish_reason::time && streamed == id_list{4}));
  const std::stop_source stopped;
  stopped.request_stop();
  CHECK(run(step, {{3}}, {.cancel = stopped.get_token()}).sequences[0][0].finish_reason == finish_reason::cancelled);
}

TEST_CASE("0.2: a plan holds what options and hooks come to") {
  const auto model = counter();
  const generation_plan<> plan = plan_generation(
      model, sequences<>{{1}}, {.max_new_tokens = 2, .top_logprobs = 3, .threads = 1, .use_cache = false},
      {.draft = prompt_lookup(), .hidden = {.hidden_states = true}});
  CHECK((plan.options.eos_token_id == id_list{9} && plan.eos == id_list{9} && plan.draft && !plan.shapes));
  CHECK((plan.step.threads == 1 && !plan.step.use_cache && plan.step.hidden.hidden_states));
  CHECK((plan.record.top_logprobs == 3 && plan.record.new_tokens_bound == 2 && plan.strategy.traits().independent));
}

}  // namespace api_0_2::adaptors
