// Times one sampling step over 151,936 scores, from the logits to the token, in turn with llama.cpp's sampler chain.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <vector>

#include <gradus/generation.hpp>

#if __has_include(<llama.h>)
#include <llama.h>
#endif

namespace {

using namespace gradus;

constexpr int vocabulary_size = 151'936;

struct setting {
  const char* name;
  int k = 0;
  float p = 1;
  float least = 0;
  float heat = 1;
  bool draws = true;
};

/// Flat scores are standard normal. Peaked ones are twice as wide, with twenty tokens that hold most of the mass.
std::vector<float> make_scores(bool peaked) {
  std::mt19937 engine(1);
  std::normal_distribution<float> draw(0, peaked ? 2 : 1);
  std::vector<float> values(vocabulary_size);
  for (float& value : values) value = draw(engine);
  for (int i = 0; peaked && i < 20; ++i) values[engine() % vocabulary_size] = 17 - 0.5F * static_cast<float>(i);
  return values;
}

#if __has_include(<llama.h>)
/// What llama_sampler_sample does with a model's logits, less its allocation.
std::function<void()> peer_step(const setting& chosen, const std::vector<float>& logits) {
  const std::shared_ptr<llama_sampler> chain(llama_sampler_chain_init(llama_sampler_chain_default_params()),
                                             llama_sampler_free);
  if (chosen.k > 0) llama_sampler_chain_add(chain.get(), llama_sampler_init_top_k(chosen.k));
  if (chosen.p < 1) llama_sampler_chain_add(chain.get(), llama_sampler_init_top_p(chosen.p, 1));
  if (chosen.least > 0) llama_sampler_chain_add(chain.get(), llama_sampler_init_min_p(chosen.least, 1));
  if (chosen.heat != 1) llama_sampler_chain_add(chain.get(), llama_sampler_init_temp(chosen.heat));
  llama_sampler_chain_add(chain.get(), chosen.draws ? llama_sampler_init_dist(1) : llama_sampler_init_greedy());
  return [chain, &logits, candidates = std::vector<llama_token_data>(vocabulary_size)]() mutable {
    for (int id = 0; id < vocabulary_size; ++id) candidates[id] = {id, logits[id], 0};
    llama_token_data_array all{candidates.data(), candidates.size(), -1, false};
    llama_sampler_apply(chain.get(), &all);
  };
}
#else
std::function<void()> peer_step(const setting& /*chosen*/, const std::vector<float>& /*logits*/) { return {}; }
#endif

double microseconds(const std::function<void()>& step) {
  constexpr int steps = 10;
  step();
  const auto begun = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - begun).count() / steps;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void compare(const setting& chosen, auto choose) {
  for (const bool peaked : {true, false}) {
    const std::vector<float> values = make_scores(peaked);
    const auto logits = from_values<score_matrix<cpu>>({1, vocabulary_size}, values);
    sequences<cpu> context{{0}};
    const std::function<void()> ours = [&] { context.append(choose(context, logits)); };
    const std::function<void()> theirs = peer_step(chosen, values);
    std::vector<double> our_times;
    std::vector<double> their_times;
    std::vector<double> ratios;
    for (int round = 0; round < 21; ++round) {
      our_times.push_back(microseconds(ours));
      their_times.push_back(theirs ? microseconds(theirs) : NAN);
      ratios.push_back(their_times.back() / our_times.back());
    }
    std::printf("| %s | %s | %.0f | %.0f | %.1f |\n", chosen.name, peaked ? "peaked" : "flat", median(our_times),
                theirs ? median(their_times) : NAN, theirs ? median(ratios) : NAN);
  }
}

}  // namespace

int main() {
  const thread_count threads(1);
  std::puts("| step | scores | gradus, µs | llama.cpp, µs | ratio |\n|---|---|---|---|---|");
  compare({.name = "greedy", .draws = false}, greedy{});
  compare({.name = "temperature 0.8", .heat = 0.8F}, temperature{0.8} | sample{1});
  compare({.name = "top-p 0.9", .p = 0.9F}, top_p{0.9} | sample{1});
  compare({.name = "min-p 0.05", .least = 0.05F}, min_p{0.05} | sample{1});
  compare({.name = "top-k 50, top-p 0.9", .k = 50, .p = 0.9F, .heat = 0.8F},
          top_k{50} | top_p{0.9} | temperature{0.8} | sample{1});
}
