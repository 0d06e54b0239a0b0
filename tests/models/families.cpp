#include <thread>

#include "fixtures.hpp"

static_assert(multi_position_model<gpt2<cpu>> && language_model<t5<emulated>, emulated> &&
              !language_model<t5<emulated>, cpu>);
static_assert(reorderable<transformer_state<cpu>> && truncatable<transformer_state<cpu>>);

TEMPLATE_TEST_CASE("every family has transformers' logits and hidden states", "", cpu, emulated) {
  const std::string name = GENERATE(from_range(tiny_names));
  CAPTURE(name);
  const bool is_fp8 = name.find("fp8") != std::string::npos;
  const auto model = auto_model<TestType>::load(tiny(name), {is_fp8 ? weight_format::f32 : weight_format::stored});
  const reference_run expected(name);
  CHECK(largest_difference(expected.logits_of(model), expected.logits) < 1e-3);

  const auto output = model(expected.input_for(model), {.hidden_states = true});
  const auto& hidden = output.state.hidden_states;
  REQUIRE(std::ssize(hidden) == model.config().layers + 1);
  CHECK(largest_difference(host(hidden.front()), expected.embedded) < 1e-4);
  CHECK(host(model.head(hidden.back())) == host(output.logits));
}

TEST_CASE("a row's logits have the same bits in any batch, on any threads, and however it is fed") {
  const std::string name = GENERATE(from_range(tiny_names));
  const auto weights = GENERATE(weight_format::stored, weight_format::bf16, weight_format::q8, weight_format::q4);
  const cache_options cache{GENERATE(cache_format::f32, cache_format::fp8)};
  CAPTURE(name, weights, cache.format);
  const auto model = auto_model<cpu>::load(tiny(name), {.weights = weights});
  if (name == "llama-dynamic") return;  // Its positions turn by the length of the prompt.
  const reference_run row(name);
  const std::vector<float> at_once = [&] {
    const thread_count threads(1);
    return row.logits_of(model, cache);
  }();

  // The last 50 tokens come one at a time, beside two other rows.
  const thread_count threads(3);
  const ids& all = row.target.empty() ? row.prompt : row.target;
  const ids prompt = row.target.empty() ? ids(all.begin(), all.end() - 49) : row.prompt;
  auto input = model.start({{5}, prompt, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, cache);
  const auto append = [&](token_id id) { input.tokens.append(full<per_batch<token_id>>({3}, id)); };
  while (input.tokens.length(1) < std::ssize(all) - 49) append(all[input.tokens.length(1)]);
  std::vector<float> one_by_one;
  for (std::size_t next = all.size() - 49; next <= all.size(); ++next) {
    auto output = model(std::move(input));
    for (const float value : host(select<axis::batch>(output.logits, 1))) one_by_one.push_back(value);
    input = {std::move(output.tokens), std::move(output.state)};
    append(all[next % all.size()]);
  }
  CHECK((one_by_one == at_once));
}

TEST_CASE("a cache that is rolled back or forked gives the same logits again") {
  const auto model = llama<cpu>::load(tiny("llama"));
  const ids prompt = reference_run("llama").prompt;
  auto first = model(model.start({prompt}));
  auto other = model.start({ids(prompt.begin(), prompt.begin() + 40)});
  other.tokens.append(full<per_batch<token_id>>({1}, (prompt[40] + 1) % 67));
  const auto expected = model(model.start(other.tokens)).logits;
  other.state = first.state.fork();
  other.state.truncate(std::vector<index_t>{40});
  const auto again = model(std::move(other));
  CHECK(host(again.logits) == host(expected));

  first.state.truncate(std::vector<index_t>{290});
  CHECK(host(model({first.tokens, std::move(first.state)}).logits) == host(first.logits));
}

TEST_CASE("threads share a model") {
  const auto model = t5<cpu>::load(tiny("t5"));
  const auto run = [&] {
    return generate(model, sequences<cpu>{{5, 6, 7}}, {.max_new_tokens = 30, .num_beams = 2, .threads = 1})
        .sequences[0][0]
        .ids;
  };
  std::vector<ids> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (ids& result : results) threads.emplace_back([&] { result = run(); });
  }
  CHECK(results == std::vector<ids>(4, run()));
}

TEST_CASE("pinned sizes are checked at loading, and carried by the logits") {
  const auto model = gpt2<cpu, pinned{.vocab = 67, .embed = 24}>::load(tiny("gpt2"));
  static_assert(std::same_as<decltype(model(model.start({{1}})).logits), logit_tensor<cpu, 67>>);
  CHECK(model(model.start({{1}})).logits.sizes() == extents{1, 1, 67});
  CHECK_FAILS((gpt2<cpu, pinned{.vocab = 50257}>::load(tiny("gpt2"))), shape_mismatch, "50257", "67");
}

TEMPLATE_TEST_CASE("a model refuses what it cannot read", "", cpu, emulated) {
  const auto model = auto_model<TestType>::load(tiny("gpt2"));
  CHECK_FAILS(model.start({ids(65)}), limit_exceeded, "65", "64");
  CHECK_FAILS(model.start({ids{}}), invalid_argument, "no tokens");
  CHECK_FAILS(host(model(model.start({{1, 67}})).logits), out_of_range, "67");
  CHECK_FAILS(model(model.start({{1, 2}}), {.positions = 3}), invalid_argument, "3 positions", "2 new tokens");
  std::stop_source source;
  source.request_stop();
  CHECK_FAILS(model(model.start({{1}}), {.cancel = source.get_token()}), cancelled);
}
