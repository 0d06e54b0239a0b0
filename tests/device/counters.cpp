// What the back end asks of CUDA, as the mock counts it. These stand in for its speed.

#include <algorithm>
#include <span>

#include "mock/mock.hpp"
#include "serving.hpp"

namespace {

using mock::event;
using on_gpu = gpu<0>;

std::ptrdiff_t count_of(std::span<const event> events, event::kind_type kind) {
  return std::count_if(events.begin(), events.end(), [=](const event& each) { return each.kind == kind; });
}

std::ptrdiff_t launches_in(std::span<const event> events) {
  return std::count_if(events.begin(), events.end(), [](const event& each) { return each.is_launch(); });
}

bool is_attention(const event& each) { return each.name.find("split_attention_kernel") != std::string_view::npos; }

/// From the nth event that `marks` up to the next.
std::span<const event> period(const std::vector<event>& events, int nth, const auto& marks) {
  auto first = std::find_if(events.begin(), events.end(), marks);
  while (nth-- > 0 && first != events.end()) first = std::find_if(first + 1, events.end(), marks);
  REQUIRE(first != events.end());
  const auto last = std::find_if(first + 1, events.end(), marks);
  REQUIRE(last != events.end());
  return {first, last};
}

/// For shapes whose arithmetic would take the mock hours.
struct only_counting {
  only_counting() { mock::skip_arithmetic(true); }
  only_counting(const only_counting&) = delete;
  only_counting& operator=(const only_counting&) = delete;
  ~only_counting() {
    host(zeros<per_batch<float, on_gpu>>({1}));
    mock::skip_arithmetic(false);
  }
};

/// A layer as `decoder_reader` makes Llama's, with the heads of Llama 3 8B.
residual_block<on_gpu> llama_layer(weight_format format) {
  constexpr index_t width = 1024;
  constexpr index_t inner = 3584;
  using embed = dim<axis::embed>;
  using hidden = dim<axis::hidden>;
  const auto up = [=](index_t outputs) {
    return linear<embed, hidden, on_gpu>(zeros<tensor<shape<hidden, embed>, bf16, cpu>>({outputs, width}), {}, format);
  };
  const auto down = [=](index_t inputs) {
    return linear<hidden, embed, on_gpu>(zeros<tensor<shape<embed, hidden>, bf16, cpu>>({width, inputs}), {}, format);
  };
  const auto norm = embed_norm<on_gpu>::rms(ones<embed_norm<on_gpu>::parameter>({width}), 1e-5F);
  rope_config rope;
  rope.frequencies.assign(64, 0.5);
  return {
      .before_attention = norm,
      .attention = decoder_attention<on_gpu>{.layer = {up(6144), down(4096)}, .rope = rotary_embedding<on_gpu>(rope)},
      .before_mlp = norm,
      .mlp = feed_forward<on_gpu>{up(2 * inner), down(inner), activation::silu, true}};
}

/// Four such layers, for `count` new tokens in each row after `past`.
std::vector<event> events_of(const residual_block<on_gpu>& layer, index_t rows, index_t past, index_t count = 1) {
  kv_cache<on_gpu> cache({1, 8, 128}, rows, {cache_format::f16});
  cache.grow(std::vector(rows, past));
  const packed_batch<on_gpu> batch(cache, std::vector(rows, past + count));
  const auto pass = detail::access::make<forward_pass<on_gpu>>(batch.positions(), batch, cache, nullptr);
  auto x = layer(zeros<token_features<on_gpu>>({batch.size(), 1024}), pass);
  mock::event_log log;
  for (int i = 0; i < 3; ++i) x = layer(x, pass);
  return log.take();
}

}  // namespace

TEST_CASE("a Llama layer is at most 10 launches, with no wait, upload or allocation") {
  using enum weight_format;
  const only_counting scope;
  const weight_format format = GENERATE(f32, f16, bf16, q8, q6, q4);
  const residual_block<on_gpu> layer = llama_layer(format);
  for (const auto& [rows, past] : {std::pair{1, 128}, {1, 8192}, {3, 2048}, {8, 2048}, {32, 128}, {32, 2048}}) {
    CAPTURE(format, rows, past);
    const std::vector<event> events = events_of(layer, rows, past);
    const auto one_layer = period(events, 1, is_attention);
    CHECK(launches_in(one_layer) <= 10);
    CHECK(launches_in(one_layer) == std::ssize(one_layer));
  }
}

TEST_CASE("so is one of a Llama that was loaded, biases and all") {
  const auto model = auto_model<on_gpu>::load(tiny("llama"), {.weights = weight_format::f32});
  auto input = model.start({ids(40, 5)});
  auto output = model(std::move(input));
  output.tokens.append(full<per_batch<token_id, on_gpu>>({1}, 9));
  mock::event_log log;
  model({std::move(output.tokens), std::move(output.state)});
  // Its 37 inner features are padded, but within a fused launch.
  CHECK(launches_in(period(log.take(), 0, is_attention)) <= 10);
}

TEST_CASE("attention at batch 1 after 2,048 tokens has at least 128 blocks") {
  const only_counting scope;
  for (const auto& [heads, kv_heads] : {std::pair{32, 8}, {9, 3}, {12, 12}, {4, 1}}) {
    kv_cache<on_gpu> cache({1, kv_heads, 64}, 1);
    cache.grow(std::array{index_t{2048}});
    const packed_batch<on_gpu> batch(cache, std::array{index_t{2049}});
    const auto queries = zeros<head_features<on_gpu>>({1, heads, 64});
    mock::event_log log;
    attend(cache, 0, batch, queries);
    const std::vector<event> events = log.take();
    const auto found = std::find_if(events.begin(), events.end(), is_attention);
    REQUIRE(found != events.end());
    CHECK(found->size >= 128);
  }
}

TEST_CASE("a prompt attends through products that tensor cores can take") {
  const only_counting scope;
  const std::vector<event> events = events_of(llama_layer(weight_format::bf16), 1, 6000, 2048);
  CHECK(std::none_of(events.begin(), events.end(), is_attention));
  CHECK(count_of(events, event::product) > 12);  // The three layers have 12 of their own.
  CHECK(std::all_of(events.begin(), events.end(), [](const event& each) { return each.is_aligned; }));
  CHECK(count_of(events, event::wait) == 0);
}

TEST_CASE("a long prompt is one chunk, and an odd vocabulary gives cuBLAS whole rows") {
  const auto model = auto_model<on_gpu>::load(tiny("llama"), {.weights = weight_format::bf16});
  const sequences<on_gpu> prompts(std::vector(5, ids(400, 5)));
  const only_counting scope;
  mock::event_log log;
  const auto output = model(model.start(prompts));
  const std::vector<event> events = log.take();
  CHECK(std::count_if(events.begin(), events.end(),
                      [](const event& each) { return each.name.find("table_kernel") != std::string_view::npos; }) == 1);
  REQUIRE(output.logits.sizes()[2] % 2 == 1);
  CHECK(std::find_if(events.rbegin(), events.rend(), [](const event& each) {
          return each.kind == event::product;
        })->is_aligned);
}

TEST_CASE("a mixture of experts never waits for its routing") {
  const auto model =
      auto_model<on_gpu>::load(tiny(GENERATE("mixtral", "gpt-oss-mxfp4")), {.weights = weight_format::q4});
  auto input = model.start(sequences<on_gpu>(some_prompts));
  host(input.tokens.lengths());
  mock::event_log log;
  const auto output = model(std::move(input));
  const std::vector<event> events = log.take();
  CHECK(launches_in(events) > 10);
  CHECK(count_of(events, event::wait) + count_of(events, event::download) == 0);
}

TEST_CASE("a served step of 32 requests waits once, and launches what one of 4 does") {
  const auto step_of = [](std::size_t count) {
    const single_worker_backend backend(load<on_gpu>("llama"), {.max_batch = 32});
    mock::event_log log;
    std::vector<ticket> tickets = submit_together(backend, count, [&](std::size_t i) {
      const generation_options options{
          .max_new_tokens = 9,
          .min_new_tokens = 9,
          .do_sample = i % 2 == 1,
          .temperature = i % 2 == 1 ? std::optional(0.5 + 0.01 * static_cast<double>(i)) : std::nullopt,
          .seed = i % 2 == 1 ? std::optional(i) : std::nullopt};
      return backend.submit(ids{5, token_id(6 + i)}, options);
    });
    for (ticket& each : tickets) CHECK(answer_of(each).sequences[0][0].ids.size() == 9);
    const std::vector<event> events = log.take();
    CHECK(count_of(events, event::instantiation) <= 2);  // For the request that held the worker up, and for these.
    const auto step = period(events, 5, [](const event& each) { return each.kind == event::replay; });
    return std::vector(step.begin(), step.end());
  };
  const std::vector<event> many = step_of(32);
  const std::vector<event> few = step_of(4);
  CHECK(count_of(many, event::wait) == 1);
  CHECK(count_of(many, event::download) == 2);  // The tokens, and the thread's record of faults.
  CHECK(count_of(many, event::allocation) + count_of(many, event::instantiation) == 0);
  CHECK(count_of(many, event::upload) == count_of(few, event::upload));
  CHECK(launches_in(many) <= launches_in(few) + 2);  // The head goes through cuBLAS, and its result is padded.
  CHECK(launches_in(many) < 40);
}

TEST_CASE("a backend keeps the graph of each size of batch, unless it is to use none") {
  const bool use_graphs = GENERATE(true, false);
  const single_worker_backend backend(load<on_gpu>("llama"), {.use_graphs = use_graphs});
  const auto instantiations = [&] {
    mock::event_log log;
    for (ticket& each : submit_together(backend, 3, [&](std::size_t i) {
           return backend.submit(ids{5, 6}, {.max_new_tokens = 3 + i, .min_new_tokens = 3 + i});
         }))
      answer_of(each);
    return count_of(log.take(), event::instantiation);
  };
  CHECK(instantiations() == (use_graphs ? 3 : 0));
  CHECK(instantiations() == 0);
}

TEST_CASE("weights and a cache's blocks take their exact sizes, in few allocations, and all can be freed") {
  const only_counting scope;
  detail::free_memory(on_gpu::id);
  const std::size_t before = mock::allocated_bytes();
  {
    // The pool's next size is 10 MiB.
    constexpr std::size_t bytes = std::size_t{2064} * 2048 * 2;
    const linear<dim<>, dim<>, on_gpu> layer(zeros<tensor<shape<dim<>, dim<>>, bf16, cpu>>({2064, 2048}));
    CHECK(mock::allocated_bytes() - before == bytes);

    mock::event_log log;
    kv_cache<on_gpu> cache({9, 1, 16}, 1);
    cache.grow(std::array{index_t{1024} * 16});
    const std::vector<event> events = log.take();
    CHECK(count_of(events, event::allocation) <= 13);
    CHECK(mock::allocated_bytes() - before - bytes <= static_cast<std::size_t>(cache.bytes()) + 16384);

    // A slab of which a block is in use stays, and its other blocks still serve.
    cache.truncate(std::array{index_t{513} * 16});
    detail::free_memory(on_gpu::id);
    log.take();
    cache.grow(std::array{index_t{1024} * 16});
    CHECK(count_of(log.take(), event::allocation) <= 1);
  }
  detail::free_memory(on_gpu::id);
  CHECK(mock::allocated_bytes() == before);
}
