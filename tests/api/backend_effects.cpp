// What the bounds of a backend and the parameters of a request do.

#include <future>
#include <string>

#include <gradus/models.hpp>
#include <gradus/serving.hpp>

#include "tables.hpp"

namespace api_0_2::backend_effects {

using namespace tables;

TEST_CASE("0.1: the span contract's parameters") {
  const single_worker_backend backend(table_model({falling}));
  const auto text = [&](const generation_params& until, const sampling_params& how) {
    id_list ids(3);
    ids.resize(backend.generate(id_list{2}, ids, until, how).value());
    return ids;
  };
  CHECK(text({.max_new_tokens = 2}, {.temperature = 0}) == id_list{0, 0});
  CHECK(text({}, {.frequency_penalty = 0.6F, .temperature = 0}) == id_list{0, 0, 1});
  CHECK(text({}, {.repetition_penalty = 2, .temperature = 0}) == id_list{0, 1, 0});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(text({}, {.top_k = 1, .seed = seed}) == id_list{0, 0, 0});
    CHECK(text({}, {.top_p = 0.5F, .seed = seed}) == id_list{0, 0, 0});
  }
}

/// Holds a worker in a hook until `open` is called.
class gate {
 public:
  void pass() {
    if (!std::exchange(was_reached_, true)) reached_.set_value();
    is_open_.wait();
  }
  void wait_until_reached() const { is_reached_.wait(); }
  void open() { opened_.set_value(); }

 private:
  bool was_reached_ = false;
  std::promise<void> reached_, opened_;
  std::future<void> is_reached_ = reached_.get_future(), is_open_ = opened_.get_future();
};

TEST_CASE("0.1: a full queue refuses, and cancel and shutdown end requests") {
  const single_worker_backend backend(table_model({falling}),
                                      {.max_batch = 1, .max_queued = 1, .when_full = when_full::refuse});
  gate held;
  ticket first = backend.submit(id_list{2}, {.max_new_tokens = 1000},
                                {.processor = per_row([&](sequence_view, std::span<float>) { held.pass(); })});
  held.wait_until_reached();
  ticket second = backend.submit(id_list{2}, {.max_new_tokens = 2});
  ticket third = backend.submit(id_list{2}, {.max_new_tokens = 2});
  CHECK((backend.status().running == 1 && backend.status().queued == 1 && !second.ready()));
  first.cancel();
  held.open();
  CHECK(first.wait().value().sequences[0][0].finish_reason == finish_reason::cancelled);
  CHECK(second.wait().value().sequences[0][0].ids == id_list{0, 0});
  const result<generation_result> refused = third.wait();
  CHECK((!refused && refused.error().code() == failure_code::busy));

  backend.shutdown();
  const result<generation_result> late = backend.submit(id_list{2}, {.max_new_tokens = 2}).wait();
  CHECK((!late && late.error().code() == failure_code::cancelled));
}

TEST_CASE("0.2: max_batch and max_rows keep requests apart") {
  const auto overlap = [](const backend_options& bounds) {
    const single_worker_backend backend(table_model({falling}), bounds);
    const generation_options two_beams{.max_new_tokens = 9, .min_new_tokens = 9, .num_beams = 2};
    gate held;
    std::string order;
    const auto noting = [&](char name) {
      return generation_hooks<>{.processor = per_row([&, name](sequence_view, std::span<float>) {
                                  held.pass();
                                  order += name;
                                })};
    };
    ticket first = backend.submit(id_list{2}, two_beams, noting('a'));
    held.wait_until_reached();
    ticket second = backend.submit(id_list{2}, two_beams, noting('b'));
    held.open();
    CHECK((first.wait().has_value() && second.wait().has_value()));
    return order.find('b') < order.rfind('a');
  };
  CHECK(overlap({.max_batch = 2, .max_rows = 4}));
  CHECK(!overlap({.max_batch = 1, .max_rows = 4}));
  CHECK(!overlap({.max_batch = 2, .max_rows = 3}));
}

TEST_CASE("0.2: with use_graphs, a served pass is one launch") {
  const auto model = auto_model<emulated>::load(checkpoint("llama"));
  const auto launches_in_last_step = [&](bool use_graphs) {
    std::vector<std::int64_t> so_far;
    const auto note = [&](const sequences<emulated>& /*rows*/, scores<emulated> candidates) {
      so_far.push_back(emulated_counters().launches);
      return candidates;
    };
    const single_worker_backend backend(model, {.use_graphs = use_graphs});
    REQUIRE(backend.submit(id_list{5}, {.max_new_tokens = 4, .min_new_tokens = 4}, {.processor = note}).wait());
    return so_far.at(3) - so_far.at(2);
  };
  CHECK(launches_in_last_step(true) + 10 < launches_in_last_step(false));
}

TEST_CASE("0.1: a backend's cache has a limit, and keeps prefixes") {
  const auto model = auto_model<>::load(checkpoint("llama"));
  const auto second_answer = [&](const backend_options& bounds) {
    const single_worker_backend backend(model, bounds);
    const auto ask = [&] { return backend.submit(id_list(40, 5), {.max_new_tokens = 1}).wait(); };
    std::ignore = ask();
    return ask();
  };
  CHECK(second_answer({.max_prefixes = 1}).value().statistics.tokens_reused > 0);
  CHECK(second_answer({.max_prefixes = 0}).value().statistics.tokens_reused == 0);
  const result<generation_result> too_large = second_answer({.max_cache_bytes = 1});
  CHECK((!too_large && too_large.error().code() == failure_code::limit_exceeded));
}

}  // namespace api_0_2::backend_effects
