#include <numeric>

#include "fixtures.hpp"

namespace {

/// Pearson's statistic, in standard deviations above its mean.
double misfit(const std::vector<double>& counts, const std::vector<double>& probabilities) {
  const double draws = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    statistic += std::pow(counts[i] - draws * probabilities[i], 2) / (draws * probabilities[i]);
  }
  const auto freedom = static_cast<double>(counts.size() - 1);
  return (statistic - freedom) / std::sqrt(2 * freedom);
}

}  // namespace

TEST_CASE("keyed sampling fits the exact distribution, across seeds, streams and positions") {
  constexpr int vocabulary = 61;
  constexpr index_t rows = 500;
  row logits(vocabulary);
  std::vector<double> exact(vocabulary);
  for (int id = 0; id < vocabulary; ++id)
    exact[id] = std::exp((logits[id] = 1.5F * std::sin(static_cast<float>(id))) / 0.7);
  const double total = std::accumulate(exact.begin(), exact.end(), 0.0);
  for (double& p : exact) p /= total;

  sequences<cpu> context = history({1, 2});
  context.reorder(std::vector<index_t>(rows));
  context.renumber();
  const auto batch = expand<score_matrix<cpu>::shape_type>(one_row(logits), {rows, vocabulary});
  std::vector<double> counts(vocabulary);
  std::vector<double> pairs(64);
  for (int step = 0; step < 400; ++step) {
    const auto tokens = (temperature{0.7} | sample(step / 20))(context, batch);
    for (const token_id id : host(tokens)) ++counts[id];
    const auto before = sample{7}(context, zeros<score_matrix<cpu>>({rows, 8}));
    context.append(tokens);
    for (const token_id cell : host(before * 8 + sample{7}(context, zeros<score_matrix<cpu>>({rows, 8}))))
      ++pairs[cell];
  }
  CHECK(misfit(counts, exact) < 3.5);
  CHECK(misfit(pairs, std::vector<double>(64, 1.0 / 64)) < 3.5);
}

TEST_CASE("a long flat tail gets its share of the draws") {
  row logits(20'000);
  logits[123] = std::log(19'999.0F);
  std::vector<double> counts(11);
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    const token_id id = sample{seed}(history({0}), one_row(logits))(0);
    ++counts[id == 123 ? 10 : id / 2000];
  }
  std::vector<double> exact(11, 0.05);
  exact[10] = 0.5;
  CHECK(misfit(counts, exact) < 3.5);
}

TEST_CASE("the SIMD selectors choose what the portable ones do") {
  std::mt19937 engine(2);
  for (std::uint64_t trial = 0; trial < 200; ++trial) {
    row logits(1 + engine() % 6000);
    const float offset = trial % 5 == 0 ? -3000 : 0;
    for (float& value : logits)
      value = engine() % 4 == 0 ? masked : offset + std::normal_distribution<float>(0, 2)(engine);
    logits[0] = offset;
    auto choose = temperature{std::array{1.0, 0.05, 30.0}[trial % 3]} | top_k(trial % 2 == 0 ? 0 : 100) | sample{trial};
    CHECK(host(choose(history({1}), one_row(logits))) ==
          host(choose(history<emulated>({1}), one_row<emulated>(logits))));
    CHECK(greedy{}(history({1}), one_row(logits))(0) ==
          std::max_element(logits.begin(), logits.end()) - logits.begin());
  }
}

TEMPLATE_TEST_CASE("a tiny or zero temperature gives the best token", "", cpu, emulated) {
  for (const double heat : {0.0, 1e-4, 1e-11, 1e-38}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      CHECK(host((temperature{heat} | top_p{0.9} | sample{seed})(history<TestType>({0}),
                                                                 one_row<TestType>({29, 30}))) == ids{1});
      CHECK(host((temperature{heat} | torch_sample{seed})(history<TestType>({0}), one_row<TestType>({30, 29}))) ==
            ids{0});
    }
  }
}

TEMPLATE_TEST_CASE("scores that are all masked, or hold a NaN, are an error", "", cpu, emulated) {
  const auto filter = GENERATE(as<any_processor<TestType>>{}, top_k{0}, top_k{3}, top_p{0.5}, min_p{0.5},
                               typical_p{0.5}, eta_cutoff{0.1}, temperature{0});
  const auto select = GENERATE(as<any_selector<TestType>>{}, greedy{}, sample{1}, torch_sample{1});
  for (const std::size_t place : {0, 500, 999}) {
    row logits(1000, 1);
    logits[place] = NAN;
    CHECK_FAILS(host((filter | select)(history<TestType>({0}), one_row<TestType>(logits))), invalid_scores, "NaN");
  }
  CHECK_FAILS(host((filter | select)(history<TestType>({0}), one_row<TestType>(row(1000, masked)))), invalid_scores,
              "all masked");
}

TEMPLATE_TEST_CASE("log-probabilities and the best tokens", "", cpu, emulated) {
  const auto logits = one_row<TestType>(logs_of({1, 3, 0, 4}));
  CHECK(std::abs(host(log_probabilities(logits, full<per_batch<token_id, TestType>>({1}, 1)))[0] - std::log(0.375F)) <
        1e-6);
  const auto best = best_tokens(scores<TestType>(logits), 4);
  CHECK(host(slice(best.indices, {0, 3}, 1)) == ids{3, 1, 0});
  CHECK(host(best.values).back() == masked);
}
