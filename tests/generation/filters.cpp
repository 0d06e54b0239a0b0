#include <numeric>

#include "fixtures.hpp"

namespace {

/// The filters as their papers give them, by sorting, in double.
struct sorted_reference {
  row values;
  std::vector<double> p;
  ids ascending;
  double entropy = 0;

  sorted_reference(row scores, double heat) : values(std::move(scores)), p(values.size()), ascending(values.size()) {
    const double top = *std::max_element(values.begin(), values.end());
    std::transform(values.begin(), values.end(), p.begin(), [&](float v) { return std::exp((v - top) / heat); });
    const double total = std::accumulate(p.begin(), p.end(), 0.0);
    for (double& each : p) each /= total;
    for (const double each : p) entropy -= each > 0 ? each * std::log(each) : 0;
    std::iota(ascending.begin(), ascending.end(), 0);
    std::sort(ascending.begin(), ascending.end(),
              [&](int a, int b) { return std::pair{values[a], a} < std::pair{values[b], b}; });
  }

  [[nodiscard]] ids where(const std::function<bool(int)>& keep) const {
    ids kept;
    for (int id = 0; id < std::ssize(values); ++id) {
      if (values[id] != masked && keep(id)) kept.push_back(id);
    }
    return kept;
  }

  [[nodiscard]] float kth(std::size_t k) const { return values[ascending[values.size() - std::min(k, values.size())]]; }

  [[nodiscard]] ids above(double least, std::size_t at_least) const {
    return where([&](int id) { return p[id] >= least || values[id] >= kth(at_least); });
  }

  [[nodiscard]] ids nucleus(double mass, std::size_t at_least) const {
    std::vector<bool> dropped(p.size());
    double sum = 0;
    for (std::size_t i = 0; i + at_least < p.size(); ++i) dropped[ascending[i]] = (sum += p[ascending[i]]) <= 1 - mass;
    return where([&](int id) { return !dropped[id]; });
  }

  [[nodiscard]] ids typical(double mass, std::size_t at_least) const {
    const auto distance = [&](int id) { return std::abs(-std::log(p[id]) - entropy); };
    ids nearest = ascending;
    std::sort(nearest.begin(), nearest.end(), [&](int a, int b) { return distance(a) < distance(b); });
    std::size_t cut = 0;
    for (double sum = p[nearest[0]]; cut + 1 < p.size() && (sum < mass || cut + 1 < at_least);)
      sum += p[nearest[++cut]];
    return where([&](int id) { return distance(id) <= distance(nearest[cut]); });
  }
};

/// Whether a list lies between the reference's at two parameters that differ by rounding.
bool between(const ids& fewer, const ids& actual, const ids& more) {
  return std::includes(actual.begin(), actual.end(), fewer.begin(), fewer.end()) &&
         std::includes(more.begin(), more.end(), actual.begin(), actual.end());
}

}  // namespace

TEMPLATE_TEST_CASE("each filter keeps what a sort would keep", "", cpu, emulated) {
  std::mt19937 engine(1);
  for (int trial = 0; trial < 150; ++trial) {
    row values(std::array{3, 40, 700, 9000, 40'000}[trial % 5]);
    std::normal_distribution<float> draw(0, std::array{0.3F, 1.0F, 4.0F}[trial % 3]);
    for (float& value : values)
      value = engine() % 9 == 0 ? masked : trial % 4 == 0 ? std::round(draw(engine) * 4) / 4 : draw(engine);
    values[1] = 0.25;
    const double heat = std::array{1.0, 0.5}[trial % 2];
    const index_t least = trial % 7 == 0 ? 3 : 1;
    const double p = std::uniform_real_distribution(0.02, 0.98)(engine);
    const index_t k = 1 + static_cast<index_t>(engine() % 300);
    const sorted_reference reference(values, heat);
    const auto kept = [&](auto filter) { return survivors(processed<TestType>(temperature{heat} | filter, values)); };
    const auto above = [&](double floor, const ids& actual) {
      return between(reference.above(floor * 1.0001, least), actual, reference.above(floor * 0.9999, least));
    };
    const double epsilon = p / static_cast<double>(values.size());

    CAPTURE(trial);
    CHECK((kept(top_k{k, least}) == reference.above(2, std::max(k, least))));
    CHECK(between(reference.nucleus(p - 2e-6, least), kept(top_p{p, least}), reference.nucleus(p + 2e-6, least)));
    CHECK(between(reference.typical(p - 2e-4, least), kept(typical_p{p, least}), reference.typical(p + 2e-4, least)));
    CHECK(above(p * reference.p[reference.ascending.back()], kept(min_p{p, least})));
    CHECK(above(epsilon, kept(epsilon_cutoff{epsilon, least})));
    CHECK(
        above(std::min(epsilon, std::sqrt(epsilon) * std::exp(-reference.entropy)), kept(eta_cutoff{epsilon, least})));
  }
}

TEMPLATE_TEST_CASE("filters at their edges", "", cpu, emulated) {
  const auto kept = [](auto filter, const row& values) { return survivors(processed<TestType>(filter, values)); };
  const row five{1, 5, 3, 2, 4};
  CHECK(kept(top_k{5}, five).size() == 5);
  CHECK(kept(top_k{50}, five).size() == 5);
  CHECK(kept(top_k{std::numeric_limits<index_t>::max()}, five).size() == 5);
  CHECK(kept(top_p{0}, logs_of({0.1F, 0.2F, 0.7F})) == ids{2});

  const row halves = logs_of({0.5, 0.25, 0.125, 0.125});
  CHECK(kept(top_p{0.75}, halves) == ids{0, 1});
  CHECK(kept(top_p{1}, halves).size() == 4);
  CHECK(kept(min_p{0.5}, halves) == ids{0, 1});
  CHECK(kept(min_p{1}, {1000, 999, 1000}) == ids{0, 2});
  CHECK(kept(top_p{0.5}, {0, -1e9F, std::numeric_limits<float>::lowest(), -1}) == ids{0});

  row nearly_flat(100);
  nearly_flat[37] = 0.001F;
  CHECK(kept(top_k{1} | top_p{0.8}, nearly_flat) == ids{37});
  CHECK(kept(top_k{3} | top_p{0.6}, logs_of({0.3F, 0.1F, 0.06F, 0.05F, 0.05F, 0.05F})) == ids{0});
  CHECK(processed<TestType>(temperature{2} | top_k{2} | temperature{0.25}, five) == row{masked, 10, masked, masked, 8});
}

TEST_CASE("a step refuses a bad parameter by name") {
  CHECK_FAILS(temperature{-1}, invalid_argument, "temperature", "-1");
  CHECK_FAILS(temperature{NAN}, invalid_argument, "temperature");
  CHECK_FAILS(top_k{-1}, invalid_argument, "top_k");
  CHECK_FAILS(top_p{1.5}, invalid_argument, "top_p", "1.5");
  CHECK_FAILS(min_p{NAN}, invalid_argument, "min_p");
  CHECK_FAILS(repetition_penalty{0}, invalid_argument, "repetition_penalty");
  CHECK_FAILS(no_repeat_ngram{-2}, invalid_argument, "no_repeat_ngram_size");
  CHECK_FAILS(bad_words({{1}, {}}), invalid_argument, "bad_words_ids");
}
