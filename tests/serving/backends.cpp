#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "fixtures.hpp"

static_assert(span_backend<single_worker_backend<auto_model<>>> && span_backend<multi_worker_backend<auto_model<>>> &&
              span_backend<any_backend> && !span_backend<auto_model<>>);
static_assert(batching_model<auto_model<>> && !batching_model<decltype(counting_model())>);

namespace {

const generation_options eight{.max_new_tokens = 8, .ignore_eos_token = true};

/// Notes how many inputs each joint call has, and fails any that holds the token 13.
struct watched_model : auto_model<> {
  std::shared_ptr<std::vector<std::size_t>> batches = std::make_shared<std::vector<std::size_t>>();

  [[nodiscard]] auto read_together(std::span<const joint_call<input>> calls) const {
    batches->push_back(calls.size());
    auto each = auto_model<>::read_together(calls);
    for (const auto& call : calls) {
      if (call.input->tokens[0].prompt[0] == 13) throw std::runtime_error("unlucky");
    }
    return each;
  }
};

}  // namespace

TEST_CASE("the span contract's parameters replace the model's own settings") {
  using plain = decltype(counting_model());
  struct opinionated : plain {
    [[nodiscard]] static generation_options default_options() {
      return parse_options(
          R"(min_length=9,max_time=0,stop_strings=["x"],no_repeat_ngram_size=1,do_sample,typical_p=0.1)");
    }
  };
  const single_worker_backend backend(opinionated{counting_model()});
  ids output(3);
  CHECK(backend.generate(ids{8, 6}, output).value() == 3);
  CHECK(output == ids{7, 8, 9});
}

TEST_CASE("the span contract, over a model of one function") {
  const any_backend backend = GENERATE(0, 1) == 0 ? any_backend(single_worker_backend(counting_model()))
                                                  : any_backend(multi_worker_backend(counting_model(), 2));
  ids buffer(12, -1);
  const std::span output = std::span(buffer).first(8);
  std::vector<generated_token> seen;
  const auto note = [&, caller = std::this_thread::get_id()](const generated_token& token) {
    CHECK(std::this_thread::get_id() == caller);
    CHECK(buffer[seen.size()] == token.id);
    seen.push_back(token);
    return token_verdict::go_on;
  };
  const auto last_ones = [&] {
    ids found;
    for (const generated_token& token : seen) found.insert(found.end(), token.is_last ? 1 : 0, token.id);
    return found;
  };

  SECTION("an end token is written, counted and last") {
    CHECK(backend.generate(ids{6}, output, {}, {}, note).value() == 3);
    CHECK(buffer == ids{7, 8, 9, -1, -1, -1, -1, -1, -1, -1, -1, -1});
    CHECK(last_ones() == ids{9});
    CHECK(std::abs(seen[0].logprob) < 1e-6);
  }
  SECTION("the span is a limit, and tokens past an ignored end are kept") {
    CHECK(backend.generate(ids{6}, output, {.ignore_eos_token = true}, {}, note).value() == 8);
    CHECK(buffer == ids{7, 8, 9, 0, 1, 2, 3, 4, -1, -1, -1, -1});
    CHECK(last_ones() == ids{4});
  }
  SECTION("each call has its own arguments") {
    CHECK(backend.generate(ids{0}, output, {.max_new_tokens = 2}).value() == 2);
    CHECK(backend.generate(ids{4}, output.subspan(2), {.max_new_tokens = 1}).value() == 1);
    CHECK(ids(buffer.begin(), buffer.begin() + 4) == ids{1, 2, 5, -1});
  }
  SECTION("a callback cancels at its very token") {
    const auto until_two = [](const generated_token& token) {
      return token.id == 2 ? token_verdict::cancel : token_verdict::go_on;
    };
    CHECK(backend.generate(ids{0}, output, {}, {}, until_two).value() == 2);
    CHECK(buffer[2] == -1);
  }
  SECTION("a stop token cancels before the first token") {
    const std::stop_source source;
    source.request_stop();
    CHECK(backend.generate(ids{0}, output, {.cancel = source.get_token()}).value() == 0);
  }
  SECTION("failures are values") {
    using enum failure_code;
    CHECK(failed_with(backend.generate({}, output), invalid_argument, "no tokens"));
    CHECK(failed_with(backend.generate(ids{0}, {}), invalid_argument, "output span"));
    CHECK(failed_with(backend.generate(ids{-4}, output), out_of_range, "-4"));
    CHECK(failed_with(backend.generate(ids{0}, output, {.max_new_tokens = 0}), invalid_argument, "max_new_tokens"));
    CHECK(failed_with(backend.generate(ids{0}, output, {}, {.top_p = 2}), invalid_argument, "top_p"));
    const auto throws = [](const generated_token& /*token*/) -> token_verdict { throw std::logic_error("mine"); };
    CHECK(failed_with(backend.generate(ids{0}, output, {}, {}, throws), foreign, "mine"));
    backend.shutdown();
    CHECK(failed_with(backend.generate(ids{0}, output), cancelled, "shut down"));
  }
}

TEST_CASE("each sampling parameter is the option of its name") {
  const auto model = tiny("llama");
  const single_worker_backend backend(model);
  const ids prompt = random_prompt(4, 5);
  const auto check = [&](const sampling_params& sampling, const std::string& text) {
    ids output(30);
    REQUIRE(backend.generate(prompt, output, {.ignore_eos_token = true}, sampling).value() == 30);
    const generation_options options = parse_options("max_new_tokens=30,ignore_eos_token," + text);
    CHECK(output == generate(model, sequences<cpu>{prompt}, options).sequences[0][0].ids);
  };
  check({}, "do_sample,seed=2014,top_k=0");
  check({.temperature = 0}, "!do_sample");
  check({.top_k = 9, .top_p = 0.75, .frequency_penalty = 0.5, .repetition_penalty = 1.25, .seed = 3, .temperature = 2},
        "do_sample,top_k=9,top_p=0.75,frequency_penalty=0.5,repetition_penalty=1.25,seed=3,temperature=2");
}

TEMPLATE_TEST_CASE("requests of every kind run side by side as they do alone", "", cpu, emulated) {
  const auto model = tiny<TestType>(GENERATE("llama", "t5"));
  const single_worker_backend backend(model, {.max_batch = 4, .prefill_tokens = 20});
  const std::vector<std::string> mixes{"",
                                       "num_beams=3,num_return_sequences=2",
                                       "!use_cache",
                                       "do_sample,seed=1,num_return_sequences=3",
                                       "kv_cache_f16",
                                       "kv_cache_fp8,!trim_logits,ignore_eos"};
  std::vector<ticket> tickets;
  std::vector<generation_result> alone;
  for (const std::string& mix : mixes) {
    const generation_options options = laid_over(parse_options(mix), {.max_new_tokens = 7});
    const ids prompt = random_prompt(3 + 8 * std::ssize(tickets), 6);
    tickets.push_back(backend.submit(prompt, options, {.draft = prompt_lookup({.min_match = 1})}));
    alone.push_back(generate(model, sequences<TestType>{prompt}, options));
  }
  for (std::size_t i = 0; i < mixes.size(); ++i) {
    CAPTURE(mixes[i]);
    CHECK(same_sequences(tickets[i].wait().value(), alone[i]));
  }
}

TEST_CASE("requests join and leave a running batch, and one that breaks a joint call harms no other") {
  const watched_model model{tiny("llama")};
  const single_worker_backend backend(model);
  gate held;
  ticket first = backend.submit(ids{5}, {.max_new_tokens = 5, .ignore_eos_token = true}, held.hooks());
  held.wait_for_worker();
  ticket second = backend.submit(ids{6, 7}, {.max_new_tokens = 2, .ignore_eos_token = true});
  ticket unlucky = backend.submit(ids{13}, eight);
  held.open();

  CHECK(failed_with(unlucky.wait(), failure_code::foreign, "unlucky"));
  const auto alone = [](const ids& prompt, index_t count) {
    return generate(tiny("llama"), sequences<cpu>{prompt}, {.max_new_tokens = count, .ignore_eos_token = true});
  };
  CHECK(same_sequences(first.wait().value(), alone({5}, 5)));
  CHECK(same_sequences(second.wait().value(), alone({6, 7}, 2)));
  CHECK(*model.batches == std::vector<std::size_t>{1, 3, 1, 1, 1, 2, 1, 1});
}

TEST_CASE("a prompt is read only from the last whole block that an earlier row shares") {
  const auto model = tiny("llama");
  const single_worker_backend backend(model, {.max_prefixes = 2});
  const auto reused_for = [&](const ids& prompt, const generation_options& options = eight) {
    const generation_result served = backend.submit(prompt, options).wait().value();
    CHECK(same_sequences(served, generate(model, sequences<cpu>{prompt}, options)));
    return served.statistics.tokens_reused;
  };
  ids prompt = random_prompt(45, 7);
  CHECK(reused_for(prompt) == 0);
  CHECK(reused_for(prompt) == 32);
  CHECK(reused_for(prompt, laid_over({.kv_cache_f16 = true}, eight)) == 0);
  CHECK(reused_for({prompt.begin(), prompt.begin() + 32}) == 16);

  const ids reply = generate(model, sequences<cpu>{prompt}, eight).sequences[0][0].ids;
  prompt.insert(prompt.end(), reply.begin(), reply.end());
  CHECK(reused_for(prompt) == 48);
  for (const unsigned seed : {8, 9}) CHECK(reused_for(random_prompt(20, seed)) == 0);
  CHECK(reused_for(prompt) == 0);
  CHECK(backend.status().prefixes == 2);
}

TEST_CASE("past the bound of the queue, a request is refused or waits") {
  const when_full policy = GENERATE(when_full::refuse, when_full::wait);
  const single_worker_backend backend(tiny("llama"), {.max_batch = 1, .max_queued = 1, .when_full = policy});
  gate held;
  ticket running = backend.submit(ids{5}, eight, held.hooks());
  held.wait_for_worker();
  ticket queued = backend.submit(ids{6}, eight);
  auto third = std::async(std::launch::async, [&] { return backend.submit(ids{7}, eight).wait(); });
  if (policy == when_full::refuse) third.wait();
  CHECK(backend.status().queued == 1);
  held.open();
  CHECK((running.wait() && queued.wait()));
  CHECK((policy == when_full::wait ? third.get().has_value()
                                   : failed_with(third.get(), failure_code::busy, "max_queued")));
}

TEST_CASE("past the bound of the cache, a request waits, and only one that can never fit fails") {
  const watched_model model{tiny("llama")};
  const single_worker_backend backend(model, {.max_cache_bytes = model.cache_bytes(32)});
  gate held;
  std::vector<ticket> tickets;
  tickets.push_back(backend.submit(ids{5}, eight, held.hooks()));
  held.wait_for_worker();
  for (const token_id id : {6, 7, 8}) tickets.push_back(backend.submit(ids{id}, eight));
  held.open();
  for (ticket& each : tickets) CHECK(each.wait().has_value());
  CHECK(*std::max_element(model.batches->begin(), model.batches->end()) == 2);

  using enum failure_code;
  CHECK(failed_with(backend.submit(random_prompt(33, 1), eight).wait(), limit_exceeded, "max_cache_bytes"));
  CHECK(failed_with(backend.submit(ids{5}, {.ignore_eos_token = true}).wait(), limit_exceeded, "kv_cache"));
  CHECK(backend.submit(ids{5}, {.max_new_tokens = 400, .max_time = 0}).wait().has_value());
}

TEST_CASE("shutdown answers the running, the queued and those who wait for the queue") {
  const single_worker_backend backend(tiny("llama"), {.max_batch = 1, .max_queued = 1});
  gate held;
  ticket running = backend.submit(ids{5}, eight, held.hooks());
  held.wait_for_worker();
  ticket queued = backend.submit(ids{6}, eight);
  auto outside = std::async(std::launch::async, [&] { return backend.submit(ids{7}, eight).wait(); });
  const std::jthread closer([&] { backend.shutdown(); });
  CHECK(failed_with(outside.get(), failure_code::cancelled, "shut down"));
  held.open();
  CHECK(failed_with(running.wait(), failure_code::cancelled, "shut down"));
  CHECK(failed_with(queued.wait(), failure_code::cancelled, "shut down"));
  CHECK(running.next().has_value());
}

TEST_CASE("a second worker serves while the first is held up") {
  const multi_worker_backend backend(tiny("llama"), 2);
  gate held;
  ticket slow = backend.submit(ids{5}, eight, held.hooks());
  held.wait_for_worker();
  CHECK(backend.submit(ids{6}, eight).wait().has_value());
  CHECK(!slow.ready());
  held.open();
  CHECK(slow.wait().has_value());
  CHECK_FAILS(multi_worker_backend(tiny("llama"), 0), invalid_argument, "workers");
}

TEST_CASE("a forked child is told that it cannot use its parent's backend, and can drop it") {
  std::optional<single_worker_backend<decltype(counting_model())>> backend(counting_model());
  ids output(1);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    const auto answer = backend->generate(ids{0}, output);
    backend.reset();
    ::_exit(!answer && answer.error().code() == failure_code::unsupported ? 0 : 1);
  }
  int status = -1;
  CHECK((::waitpid(child, &status, 0) == child && status == 0));
  CHECK(backend->generate(ids{0}, output).value() == 1);
}
