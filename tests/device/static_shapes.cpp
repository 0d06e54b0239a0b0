#include <gradus/constraint.hpp>
#include <gradus/runtime/memory_pool.hpp>

#include "fixtures.hpp"

namespace {

/// The device's counters after each step of a call.
std::vector<device_counters> counters_by_step(const auto_model<emulated>& model, const std::string& options) {
  detail::memory_pool::of(emulated::id).free_idle();
  const detail::model_adaptor erased(model);
  detail::generation<emulated> call(erased, sequences<emulated>(some_prompts),
                                    detail::resolve_options(erased, parse_options(options)), {});
  std::vector<device_counters> seen;
  while (!call.done()) {
    call.step();
    seen.push_back(emulated_counters());
  }
  return seen;
}

}  // namespace

TEST_CASE("with ignore_eos, a step after the first is one launch, with no allocation, upload or wait") {
  const auto model = load<emulated>(GENERATE("gpt2", "llama", "t5", "bart"));
  for (const std::string strategy : {"", "do_sample,top_p=0.8,no_repeat_ngram_size=2,", "num_beams=3,"}) {
    const std::string options =
        strategy + "ignore_eos,min_new_tokens=20,max_new_tokens=20,static_shapes,max_input_length=16";
    CAPTURE(options);
    const auto seen = counters_by_step(model, options);
    REQUIRE(seen.size() == 20);
    CHECK(seen[19].allocations == seen[0].allocations);
    CHECK(seen[19].uploads == seen[0].uploads);
    CHECK(seen[19].launches == seen[0].launches + 19);
    CHECK(seen[18].synchronizations == seen[0].synchronizations);
    CHECK(seen[19].synchronizations == seen[0].synchronizations + 1);

    // Without a graph, it is the first step of decoding that takes its temporaries from the pool.
    const auto eager = counters_by_step(model, options + ",!use_graphs");
    CHECK(eager[19].allocations == eager[1].allocations);
    CHECK(eager[18].synchronizations == eager[0].synchronizations);
  }
}

TEST_CASE("ignore_eos alone makes a call wait once, and allocate nothing for its later steps") {
  const auto model = load<emulated>("llama");
  const std::string beams = GENERATE("", "num_beams=2,");
  const auto cost = [&](const std::string& options) {
    const device_counters before = emulated_counters();
    run(model, beams + "ignore_eos_token," + options);
    const device_counters after = emulated_counters();
    return std::pair{after.allocations - before.allocations, after.synchronizations - before.synchronizations};
  };
  CHECK(cost("ignore_eos,max_new_tokens=40").second == 1);
  CHECK(cost("ignore_eos,max_new_tokens=40").first == 0);
  CHECK(cost("max_new_tokens=40").second >= 40);
  CHECK(cost("ignore_eos,max_time=1e6,max_new_tokens=40").second >= 40);
}

TEST_CASE("there is a graph for each bucket, and one for the prompt") {
  const auto model = load<emulated>("llama");
  const auto graphs = [](const auto& on, const std::string& options) {
    return run(on, "ignore_eos_token,max_new_tokens=20,static_shapes," + options, {{5, 6, 7}}).statistics.graphs;
  };
  // The steps after the first read rows of 4 to 22 tokens.
  CHECK(graphs(model, "bucket_width=8") == 1 + 3);
  CHECK(graphs(model, "bucket_width=11,limit_graphs") == 2);
  CHECK(graphs(model, "bucket_width=21,limit_graphs,num_beams=2") == 2);
  CHECK(graphs(model, "max_input_length=3,limit_graphs") == 1);
  CHECK(graphs(model, "bucket_width=8,reuse_cache,limit_graphs") == 1);
  CHECK(graphs(model, "bucket_width=8,!use_graphs") == 0);
  CHECK(graphs(load<cpu>("llama"), "bucket_width=8,use_graphs") == 0);
}

TEST_CASE("options of static shapes that do not go together are refused by name") {
  const auto model = load<emulated>("llama");
  CHECK_FAILS(run(model, "static_shapes"), invalid_argument, "bucket_width or max_input_length");
  CHECK_FAILS(run(model, "static_shapes,bucket_width=0"), invalid_argument, "bucket_width");
  CHECK_FAILS(run(model, "static_shapes,max_input_length=15"), limit_exceeded, "max_input_length", "16");
  CHECK_FAILS(run(model, "!static_shapes,reuse_cache"), invalid_argument, "reuse_cache", "static_shapes");
  CHECK_FAILS(run(model, "static_shapes,bucket_width=8,reuse_cache,!use_cache"), invalid_argument, "use_cache");
  CHECK_FAILS(run(model, "use_graphs"), invalid_argument, "use_graphs", "static_shapes");
  CHECK_FAILS(run(model, "static_shapes,bucket_width=8,!use_graphs,limit_graphs"), invalid_argument, "limit_graphs");
  CHECK_FAILS(run(model, "static_shapes,bucket_width=8", {{5}}, {.draft = [](const auto&) { return ids{}; }}),
              invalid_argument, "static_shapes", "drafter");
}

TEST_CASE("reuse_cache keeps a cache that is larger than the pool would") {
  const auto model = load<emulated>("t5");
  const index_t steps = (index_t{200} << 20) / model.cache_bytes(16) * 16 / 3;
  const auto allocations_of_second_call = [&](const std::string& more) {
    const std::string options = "static_shapes,max_input_length=16,max_new_tokens=" + std::to_string(steps) + more;
    const auto second_token = [](const sequences<emulated>& rows) { return rows.lengths() > 2; };
    run(model, options, some_prompts, {.stop = second_token});
    const std::int64_t before = emulated_counters().allocations;
    run(model, options, some_prompts, {.stop = second_token});
    return emulated_counters().allocations - before;
  };
  CHECK(allocations_of_second_call("") > 0);
  CHECK(allocations_of_second_call(",reuse_cache") == 0);
  detail::memory_pool::of(emulated::id).free_idle();
}

TEST_CASE("time and cancellation end a call with static shapes, with what there is") {
  const auto model = load<emulated>("llama");
  const std::string options =
      GENERATE(as<std::string>{}, "", "num_beams=2,") + "ignore_eos_token,static_shapes,bucket_width=8";
  const generated_sequence timed = run(model, options + ",ignore_eos,max_time=0").sequences[0][0];
  CHECK((timed.finish_reason == finish_reason::time && timed.ids.size() == 1));

  std::stop_source source;
  const auto cancel_at_five = [&](const sequences<emulated>& rows, scores<emulated> candidates) {
    if (rows.generated_count(0) == 4) source.request_stop();
    return candidates;
  };
  for (const std::size_t count : {5, 0}) {
    const generated_sequence cut =
        run(model, options, {{5}}, {.processor = cancel_at_five, .cancel = source.get_token()}).sequences[0][0];
    CHECK((cut.finish_reason == finish_reason::cancelled && cut.ids.size() == count));
  }
}

TEMPLATE_TEST_CASE("a replay sees the device's new values and the host's old ones", "[gpu]", emulated, gpu<0>) {
  using numbers = per_batch<std::int32_t, TestType>;
  sequences<TestType> rows{{7, 7}};
  detail::core_of(rows).reserve(3);
  numbers from_device;
  numbers from_host;
  const detail::graph step(TestType::id, [&] {
    from_device = rows.lengths() * 10;
    from_host = from_values<numbers>({1}, ids{static_cast<token_id>(rows.length(0))}) * 10;
    rows.append(from_device);
  });
  CHECK(host(rows.lengths()) == ids{2});
  for (const std::int32_t expected : {20, 30, 40}) {
    step.replay();
    CHECK(host(from_device) == ids{expected});
    CHECK(host(from_host) == ids{20});
  }
  CHECK_FAILS(detail::graph(TestType::id, [&] { host(from_device); }), unsupported, "being recorded");
}

TEMPLATE_TEST_CASE("a grammar's masks go to the device once", "[gpu]", emulated, gpu<0>) {
  std::vector<std::string> pieces(67, "-");
  pieces[40] = "a";
  pieces[64] = "b";
  const grammar_matcher matcher(grammar::regex("(ab){4}"), token_index(vocabulary(pieces, ids{2}), {2}));
  const auto model = load<TestType>("llama");
  for (const char* options : {"", "num_beams=2", "num_beams=2,static_shapes,bucket_width=16"}) {
    const generation_result result =
        run(model, std::string("eos_token_id=2,") + options, some_prompts, {.processor = constrain(matcher)});
    for (const auto& sequences : result.sequences) CHECK(sequences[0].ids == ids{40, 64, 40, 64, 40, 64, 40, 64, 2});
  }
  const std::int64_t before = emulated_counters().uploads;
  const detail::storage bits = detail::mask_on<TestType>(matcher.mask(), 3);
  CHECK(detail::mask_on<TestType>(matcher.mask(), 3).data() == bits.data());
  CHECK(emulated_counters().uploads <= before + 1);
}
