#pragma once

// One body of tests serves `emulated` and gpu<0>, and `cpu` is the reference. The tests tagged [gpu] need that device.
// Those tagged [blocks] reach every kernel in which threads work together, and [races] are the few of them that real
// threads get through in a minute.

#include <cmath>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include <gradus/models.hpp>

#include "support/catch.hpp"

using namespace gradus;
using ids = std::vector<token_id>;

/// From the root of the source tree, or of a bundle.
inline std::filesystem::path tiny(const std::string& name) { return "tests/parity/checkpoints/" + name; }

/// With f32 weights, for which a GPU does not round the activations.
template <class Device>
auto_model<Device> load(const std::string& name) {
  return auto_model<Device>::load(tiny(name), {.weights = weight_format::f32});
}

template <class X>
auto host(const X& x) {
  return to_vector(to<cpu>(x));
}

inline std::vector<float> noise(index_t count, unsigned seed, float spread = 3) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> draw(-spread, spread);
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values) value = draw(engine);
  return values;
}

template <class X>
X noisy(const extents& sizes, unsigned seed, float spread = 1) {
  return from_values<X>(sizes, noise(detail::element_count(sizes), seed, spread));
}

template <class T>
bool close(const std::vector<T>& actual, const std::vector<T>& expected, double tolerance) {
  return std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), [=](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b)));
  });
}

inline void check_same(const generation_result& actual, const generation_result& expected) {
  REQUIRE(actual.sequences.size() == expected.sequences.size());
  for (std::size_t prompt = 0; prompt < expected.sequences.size(); ++prompt) {
    REQUIRE(actual.sequences[prompt].size() == expected.sequences[prompt].size());
    for (std::size_t i = 0; i < expected.sequences[prompt].size(); ++i) {
      const generated_sequence& ours = actual.sequences[prompt][i];
      const generated_sequence& theirs = expected.sequences[prompt][i];
      CAPTURE(prompt, i);
      CHECK(ours.ids == theirs.ids);
      CHECK(ours.finish_reason == theirs.finish_reason);
      CHECK(close(ours.logprobs, theirs.logprobs, 1e-3));
      CHECK(close<double>({ours.score}, {theirs.score}, 1e-3));
    }
  }
}

/// Ragged, with one that ends on the edge of a block of the cache.
inline const std::vector<ids> some_prompts{
    {5, 9, 33}, {7}, {4, 8, 15, 16, 23, 42, 4, 8, 15, 16, 23, 42, 11, 12, 13, 14}};

template <class Model>
generation_result run(const Model& model, const std::string& options, const std::vector<ids>& prompts = some_prompts,
                      generation_hooks<typename Model::device_type> hooks = {}) {
  return generate(model, sequences<typename Model::device_type>(prompts), parse_options(options), std::move(hooks));
}
