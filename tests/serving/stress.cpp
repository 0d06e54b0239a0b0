#include <malloc.h>

#include <atomic>
#include <stdexcept>
#include <thread>

#include "fixtures.hpp"

namespace {

using tiny_backend = multi_worker_backend<llama<cpu>>;  // One family, since this file is compiled twice.

/// Makes requests of ten kinds, and says of each whether its answer is the right one.
class client {
 public:
  client(const tiny_backend& backend, index_t cache_limit) : backend_(backend), cache_limit_(cache_limit) {}

  [[nodiscard]] bool ask(unsigned number) const {
    // Few beginnings, so that prefixes are shared, lent and evicted all the time.
    ids prompt = random_prompt(index_t{17} * (number % 3), number % 5);
    for (const token_id id : random_prompt(1 + number % 7, number)) prompt.push_back(id);
    const generation_options sampled{.max_new_tokens = 4 + number % 23, .do_sample = true, .top_k = 0, .seed = number};
    switch (number % 10) {
      case 0: return as_alone(prompt, {.max_new_tokens = 6, .num_beams = 3}, {});
      case 1: return as_alone(prompt, sampled, digits_);
      case 2: return as_alone(prompt, laid_over({.num_return_sequences = 2, .kv_cache_f16 = true}, sampled), {});
      case 3: return as_alone(prompt, {.max_new_tokens = 20}, {.draft = prompt_lookup({.min_match = 1})});
      case 4: return is_refused(prompt, number / 10);
      case 5: return is_cancelled(prompt, sampled);
      default: return through_spans(prompt, sampled, number % 10);
    }
  }

 private:
  [[nodiscard]] generation_result alone(const ids& prompt, const generation_options& options,
                                        const generation_hooks<>& hooks = {}) const {
    return generate(backend_.model(), sequences<cpu>{prompt}, options,
                    {.processor = hooks.processor, .stop = hooks.stop});
  }

  [[nodiscard]] bool as_alone(const ids& prompt, const generation_options& options,
                              const generation_hooks<>& hooks) const {
    const auto answer = backend_.submit(prompt, options, hooks).wait();
    return answer && same_sequences(*answer, alone(prompt, options, hooks));
  }

  [[nodiscard]] bool is_refused(ids prompt, unsigned kind) const {
    const auto fails = [&](failure_code code, const generation_options& options, generation_hooks<> hooks = {}) {
      const auto answer = backend_.submit(prompt, options, std::move(hooks)).wait();
      return !answer && answer.error().code() == code;
    };
    const auto breaks_later = [](const sequences<cpu>& context, scores<cpu> candidates) {
      return context.generated_count(0) < 2 ? candidates : throw std::runtime_error("broken");
    };
    const auto masks_all =
        per_row([](const sequence_view& /*row*/, std::span<float> values) { std::ranges::fill(values, -INFINITY); });
    switch (kind % 4) {
      case 0: prompt.push_back(999); return fails(failure_code::out_of_range, {});
      case 1: return fails(failure_code::invalid_argument, {.do_sample = true, .top_p = 7});
      case 2: return fails(failure_code::invalid_scores, {}, {.processor = masks_all});
      default: return fails(failure_code::foreign, {.min_new_tokens = 3}, {.processor = breaks_later});
    }
  }

  [[nodiscard]] bool is_cancelled(const ids& prompt, const generation_options& options) const {
    ticket pending = backend_.submit(prompt, options);
    if (*options.seed % 20 == 5) pending.next();
    pending.cancel();
    const auto answer = pending.wait();
    if (!answer) return false;
    const generated_sequence& part = answer->sequences[0][0];
    const ids whole = alone(prompt, options).sequences[0][0].ids;
    return part.ids.size() <= whole.size() && std::equal(part.ids.begin(), part.ids.end(), whole.begin()) &&
           (part.finish_reason == finish_reason::cancelled || part.ids == whole);
  }

  /// With kind 6 the callback cancels at the second token, and with 7 it throws there.
  [[nodiscard]] bool through_spans(const ids& prompt, const generation_options& options, unsigned kind) const {
    generated_sequence expected = alone(prompt, options).sequences[0][0];
    const bool interrupted = kind <= 7 && expected.ids.size() >= 2;
    ids output(*options.max_new_tokens);
    std::vector<float> logprobs;
    bool sound = true;
    const auto count =
        backend_.generate(prompt, output, {}, {.seed = *options.seed}, [&](const generated_token& token) {
          logprobs.push_back(token.logprob);
          sound = sound && token.is_last == (logprobs.size() == expected.ids.size()) &&
                  backend_.status().cache_bytes <= cache_limit_;
          if (!interrupted || logprobs.size() < 2) return token_verdict::go_on;
          return kind == 6 ? token_verdict::cancel : throw std::runtime_error("thrown");
        });
    if (interrupted && kind == 7) return !count && count.error().what() == std::string("thrown");
    if (interrupted) {
      expected.ids.resize(2);
      expected.logprobs.resize(2);
    }
    output.resize(count.value_or(0));
    return sound && output == expected.ids && logprobs == expected.logprobs;
  }

  const tiny_backend& backend_;
  index_t cache_limit_;
  generation_hooks<> digits_ = held_to("[0-9]{3,30}");
};

std::size_t heap_in_use() { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; }

}  // namespace

TEST_CASE("a thousand mixed requests from sixteen threads, under a tight cache limit", "[stress]") {
  const auto model = llama<cpu>::load(tiny_folder("llama"));
  const index_t limit = model.cache_bytes(320);  // About five of the requests.
  // OpenMP's own synchronisation is invisible to ThreadSanitizer, so no thread here starts a team.
  const tiny_backend backend(model, 3, {.max_batch = 4, .max_queued = 6, .max_cache_bytes = limit, .threads = 1});
  const client asker(backend, limit);

  constexpr unsigned rounds = 4;
  constexpr unsigned per_round = 250;
  std::vector<std::atomic<int>> right_answers(std::size_t{rounds} * per_round);
  std::vector<std::size_t> heap;
  for (unsigned round = 0; round < rounds; ++round) {
    std::atomic<unsigned> next = round * per_round;
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const thread_count one(1);
        for (unsigned number = 0; (number = next++) < (round + 1) * per_round;)
          right_answers[number] += asker.ask(number);
      });
    }
    threads.clear();
    heap.push_back(heap_in_use());
  }

  std::vector<std::size_t> wrong;
  for (std::size_t i = 0; i < right_answers.size(); ++i) wrong.insert(wrong.end(), right_answers[i] == 1 ? 0 : 1, i);
  CAPTURE(wrong);
  CHECK(wrong.empty());
  // The memory pool's high-water mark may creep up. One cache block lost for each request would be 6 MB.
  CAPTURE(heap);
  CHECK(heap.back() <= heap.front() + (1U << 20U));
  CHECK(backend.status().running + backend.status().queued == 0);
  backend.shutdown();
  CHECK(backend.status().cache_bytes == 0);
}

TEST_CASE("a shutdown in the midst of sixteen callers answers them all", "[stress]") {
  const auto model = llama<cpu>::load(tiny_folder("llama"));
  const tiny_backend backend(model, 2, {.max_batch = 3, .max_queued = 4, .threads = 1});
  std::atomic<int> finished = 0;
  std::atomic<int> turned_away = 0;
  std::vector<std::jthread> threads(16);
  for (unsigned seed = 0; std::jthread & thread : threads) {
    thread = std::jthread([&, prompt = random_prompt(20, seed++ % 3)] {
      ids output(8);
      result<std::size_t> count;
      while ((count = backend.generate(prompt, output, {.ignore_eos_token = true})) == output.size()) {
        if (++finished == 40) backend.shutdown();
      }
      turned_away += !count && count.error().code() == failure_code::cancelled ? 1 : 0;
    });
  }
  threads.clear();
  CHECK(finished >= 40);
  CHECK(turned_away == 16);
  CHECK(backend.status().cache_bytes == 0);
}
