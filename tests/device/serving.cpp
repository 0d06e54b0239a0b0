#include "serving.hpp"

#include <numeric>

namespace {

/// Llama, whose attention also scales by a number that only the host has. So no graph may stand for it.
template <bool Downloads>
struct reads_host {
  static constexpr auto model_types = std::to_array<std::string_view>({"llama"});

  template <class Device>
  static decoder<Device> read(const config_file& file, const weight_reader<Device>& weights) {
    decoder<Device> net = families::llama::read(file, weights);
    net.blocks.insert(net.blocks.begin(), [](const token_features<Device>& x, const forward_pass<Device>& pass) {
      std::vector<float> factors;
      if constexpr (Downloads) {
        for (const std::int32_t position : host(pass.batch.positions()))
          factors.push_back(static_cast<float>(1 + position % 3));
      } else {
        // With one row, and a prompt of one token.
        factors.assign(pass.batch.size(), 1.0F + (pass.cache.length(0) - 1) % 3);
      }
      return x * from_values<token_features<Device>>({factors.size(), 1}, factors);
    });
    return net;
  }
};

}  // namespace

TEMPLATE_TEST_CASE("requests that share a step get what each would alone on cpu", "[gpu]", emulated, gpu<0>) {
  const std::string name = GENERATE("llama", "t5", "gemma2", "qwen3.5-moe-wrapped");
  const std::vector<std::string> options{
      "max_new_tokens=19",
      "do_sample,seed=1,top_k=20,top_p=0.9,max_new_tokens=7",
      "do_sample,seed=2,top_k=0,min_p=0.1,temperature=0.7,max_new_tokens=19",
      "repetition_penalty=1.3,min_new_tokens=9,max_new_tokens=12,top_logprobs=2",
      "do_sample,seed=3,num_return_sequences=4,eos_token_id=[4,5,6,7,8,9,10,11],max_new_tokens=15",
      "num_beams=2,max_new_tokens=6",
      "do_sample,seed=4,torch_rng,max_new_tokens=5",
      "no_repeat_ngram_size=2,bad_words_ids=[[5],[9,9]],max_new_tokens=18"};
  const single_worker_backend backend(load<TestType>(name));
  std::vector<ticket> tickets = submit_together(backend, options.size(), [&](std::size_t i) {
    return backend.submit(some_prompts[i % 3], parse_options(options[i]));
  });
  const auto reference = load<cpu>(name);
  for (std::size_t i = 0; i < options.size(); ++i) {
    CAPTURE(name, options[i]);
    check_same(answer_of(tickets[i]), run(reference, options[i], {some_prompts[i % 3]}));
  }
}

TEMPLATE_TEST_CASE("a fault in a shared step is its own request's alone", "[gpu][blocks]", emulated, gpu<0>) {
  generation_options all_banned{.max_new_tokens = 4, .suppress_tokens = ids(67)};
  std::iota(all_banned.suppress_tokens->begin(), all_banned.suppress_tokens->end(), 0);
  const single_worker_backend backend(load<TestType>("llama"));
  std::vector<ticket> tickets = submit_together(backend, 3, [&](std::size_t i) {
    return backend.submit(some_prompts[i], i == 1 ? all_banned : generation_options{.max_new_tokens = 4});
  });
  const auto failed = tickets[1].wait();
  REQUIRE(!failed);
  CHECK(failed.error().code() == failure_code::invalid_scores);
  for (const std::size_t i : {0, 2})
    check_same(answer_of(tickets[i]), run(load<cpu>("llama"), "max_new_tokens=4", {some_prompts[i]}));
}

TEMPLATE_TEST_CASE("a served row outgrows the table of its graph", "[gpu]", emulated, gpu<0>) {
  ids prompt(1021);
  for (std::size_t i = 0; i < prompt.size(); ++i) prompt[i] = static_cast<token_id>(4 + i * 7 % 59);
  const std::string options = "min_new_tokens=6,max_new_tokens=6";
  const single_worker_backend backend(load<TestType>("t5"));
  for (const ids& each : {some_prompts[0], prompt, ids(1030, 9), some_prompts[0]}) {
    ticket pending = backend.submit(each, parse_options(options));
    check_same(answer_of(pending), run(load<cpu>("t5"), options, {each}));
  }
}

TEST_CASE("a network that reads the host is run anew at each served step", "[gpu]") {
  const auto check_family = []<class Family>(Family) {
    const generation_options options{.max_new_tokens = 9, .min_new_tokens = 9};
    const auto model = pretrained<Family, gpu<0>>::load(tiny("llama"));
    const generation_result expected = generate(model, sequences<gpu<0>>{{5}}, options);
    const generation_result plain = generate(load<cpu>("llama"), sequences<cpu>{{5}}, options);
    CHECK(!close(expected.sequences[0][0].logprobs, plain.sequences[0][0].logprobs, 0.01));
    const single_worker_backend backend(model);
    ticket pending = backend.submit(ids{5}, options);
    check_same(answer_of(pending), expected);
  };
  check_family(reads_host<false>{});
  check_family(reads_host<true>{});
}
