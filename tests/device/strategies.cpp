#include <map>
#include <thread>

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("every family and strategy gives cpu's tokens, with and without static shapes and graphs", "[gpu]",
                   emulated, gpu<0>) {
  const std::string name =
      GENERATE("gpt2", "llama", "mistral", "qwen2", "qwen3", "t5", "flan-t5", "bart", "pegasus", "qwen3.5-moe-wrapped",
               "gemma2", "gemma3-wrapped", "gemma4", "gemma4-moe-wrapped", "gpt-oss-mxfp4", "lfm2", "gpt-neox",
               "granite", "granite-moe", "ministral3-fp8-wrapped", "mixtral", "phi3", "qwen3-moe", "smollm3");
  const auto reference = load<cpu>(name);
  const auto model = load<TestType>(name);
  for (const std::string strategy :
       {"repetition_penalty=1.3", "do_sample,seed=1,top_k=20,top_p=0.9,num_return_sequences=2",
        "num_beams=3,num_return_sequences=2,no_repeat_ngram_size=2"}) {
    const std::string options = strategy + ",min_new_tokens=4,max_new_tokens=20,";
    const generation_result expected = run(reference, options);
    for (const char* shapes : {"", "static_shapes,max_input_length=16,!use_graphs", "static_shapes,bucket_width=7"}) {
      CAPTURE(name, options, shapes);
      check_same(run(model, options + shapes), expected);
    }
  }
}

TEMPLATE_TEST_CASE("no option of static shapes changes a token", "[gpu]", cpu, emulated, gpu<0>) {
  const std::string name = GENERATE("llama", "t5");
  const auto model = load<TestType>(name);
  for (const std::string strategy :
       {"max_length=22,forced_eos_token_id=2,bad_words_ids=[[5],[9,9]],frequency_penalty=0.4,",
        "max_iterations=18,num_beams=2,do_sample,seed=2,early_stopping=never,eos_token_id=[3,4,5,6,7,8],",
        "max_new_tokens=5,do_sample,torch_rng,seed=3,"}) {
    const generation_result expected = run(load<cpu>(name), strategy);
    for (const char* shapes :
         {"ignore_eos", "static_shapes,bucket_width=1,limit_graphs,!trim_logits",
          "static_shapes,bucket_width=16,ignore_eos,reuse_cache", "static_shapes,bucket_width=8,!use_cache"}) {
      CAPTURE(name, strategy, shapes);
      check_same(run(model, strategy + shapes), expected);
    }
  }
}

TEMPLATE_TEST_CASE("a row at the model's last position waits for the others", "[gpu]", emulated, gpu<0>) {
  const auto reference = load<cpu>("gpt2");
  const std::vector<ids> prompts{ids(*reference.position_limit() - 2, 5), {6}};
  const std::string options = GENERATE(as<std::string>{}, "", "num_beams=2,") + "ignore_eos_token,max_new_tokens=20,";
  const generation_result result = run(load<TestType>("gpt2"), options + "static_shapes,bucket_width=8", prompts);
  check_same(result, run(reference, options, prompts));
  CHECK(result.sequences[0][0].finish_reason == finish_reason::context);
  CHECK(result.sequences[1][0].ids.size() == 20);
}

TEMPLATE_TEST_CASE("the smaller formats of weights and of the cache stay near cpu's", "[gpu]", emulated, gpu<0>) {
  const auto logprobs = [&]<class Device>(Device, weight_format format, const char* options) {
    const auto model = auto_model<Device>::load(tiny("gpt2"), {.weights = format});
    return score(model, sequences<Device>{{5, 9}}, {some_prompts[2]}, parse_options(options))[0].logprobs;
  };
  for (const auto& [format, options, tolerance] : {std::tuple{weight_format::f16, "", 0.01},
                                                   {weight_format::bf16, "", 0.08},
                                                   {weight_format::f32, "kv_cache_f16", 0.002},
                                                   {weight_format::f32, "kv_cache_fp8", 0.02}}) {
    CAPTURE(format, options);
    CHECK(close(logprobs(TestType{}, format, options), logprobs(cpu{}, format, options), tolerance));
  }
}

TEST_CASE("long prompts give cpu's tokens, also where the rope depends on the length", "[gpu]") {
  const std::string name =
      GENERATE("llama", "mistral", "t5", "bart", "gemma4", "gpt-oss", "llama-dynamic", "phi3-long");
  const auto reference = load<cpu>(name);
  std::vector<ids> prompts{ids(std::min<index_t>(300, reference.position_limit().value_or(400) - 8)), {5, 6}, ids(70)};
  for (ids& prompt : prompts) {
    for (std::size_t i = 0; i < prompt.size(); ++i) prompt[i] = static_cast<token_id>(4 + i * 7 % 59);
  }
  if (prompts[0].size() < 70) prompts.pop_back();
  CAPTURE(name);
  check_same(run(load<gpu<0>>(name), "max_new_tokens=4", prompts), run(reference, "max_new_tokens=4", prompts));
}

// `emulated` multiplies the same weights by floats, with loops that anyone can read. A GPU differs by the rounding of
// what it gives to cuBLAS: to 8 bits with bf16 weights, and to 11 with the others.
TEST_CASE("bf16, integer and packed weights stay within their bounds", "[gpu]") {
  using enum weight_format;
  const std::string name = GENERATE("llama", "gpt2", "mixtral", "gpt-oss-mxfp4");
  const auto check_near = [&](const std::filesystem::path& folder, weight_format format, double bound) {
    ids text(48);
    for (std::size_t i = 0; i < text.size(); ++i) text[i] = static_cast<token_id>(4 + i * 7 % 59);
    const auto logprobs = [&]<class Device>(Device) {
      const auto model = auto_model<Device>::load(folder, {.weights = format});
      std::vector<float> all;
      for (const int length : {1, 3, 20, 48}) {
        const auto some = score(model, sequences<Device>{{5}}, {ids(text.begin(), text.begin() + length)})[0].logprobs;
        all.insert(all.end(), some.begin(), some.end());
      }
      return all;
    };
    CAPTURE(folder, format);
    const std::vector<float> actual = logprobs(gpu<0>{});
    const std::vector<float> expected = logprobs(emulated{});
    int beyond = 0;
    for (std::size_t i = 0; i < expected.size(); ++i)
      beyond += close<float>({actual.at(i)}, {expected[i]}, bound) ? 0 : 1;
    // That rounding can tip a near tie in a router, and a token then takes another expert.
    CHECK(beyond <= (name == "mixtral" ? 1 : 0));
  };
  check_near(tiny(name), bf16, 0.03);
  for (const weight_format format : {q8, q6, q4}) check_near(tiny(name), format, 0.01);
  const std::string packed = name == "gpt2" ? "gpt2-f16-scaled" : name;
  check_near("tests/api/packed_1/" + packed, stored, 0.01);
  if (name == "llama") check_near("tests/api/packed_1/llama-bf16-tied", stored, 0.03);
}

namespace {

/// Bans each row's last token, which it knows only from the events that it is given.
template <class Device>
struct never_twice {
  ids last{};
  sequences<Device> kept{};  ///< A copy of the rows, which makes the next append move them.

  void start(const sequences<Device>& rows) { last.assign(rows.size(), 0); }
  void accept(const sequences<Device>& rows) { last = host((kept = rows).last_tokens()); }
  void reorder(std::span<const index_t> parents) { detail::reorder_rows("test", last, parents); }

  score_matrix<Device> operator()(const sequences<Device>& /*rows*/, const scores<Device>& candidates) const {
    const auto banned = from_values<tensor<shape<dim<axis::batch>, dim<>>, token_id, Device>>({last.size(), 1}, last);
    return scatter<nth<1>>(candidates.dense(), banned, -INFINITY);
  }
};

}  // namespace

TEMPLATE_TEST_CASE("the caller's steps run between replays, and follow the beams", "[gpu]", emulated, gpu<0>) {
  const std::string options = GENERATE(as<std::string>{}, "", "num_beams=3,") + "max_new_tokens=9,";
  std::map<index_t, ids> streamed;
  const auto listen = [&](const streamed_token& token) { streamed[token.prompt].push_back(token.id); };
  const generation_result result = run(load<TestType>("llama"), options + "static_shapes,bucket_width=64", some_prompts,
                                       {.processor = never_twice<TestType>{}, .on_token = listen});
  check_same(result, run(load<cpu>("llama"), options, some_prompts, {.processor = never_twice<cpu>{}}));
  for (index_t prompt = 0; prompt < 3; ++prompt) {
    const ids& tokens = result.sequences[prompt][0].ids;
    CHECK(streamed[prompt] == tokens);
    CHECK(std::adjacent_find(tokens.begin(), tokens.end()) == tokens.end());
  }
}

TEST_CASE("threads share a GPU, each with its own graphs", "[gpu]") {
  const auto model = load<gpu<0>>("llama");
  std::array<generation_result, 3> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (generation_result& result : results)
      threads.emplace_back([&] { result = run(model, "max_new_tokens=12,static_shapes,bucket_width=4"); });
  }
  for (const generation_result& result : results) check_same(result, run(load<cpu>("llama"), "max_new_tokens=12"));
}
