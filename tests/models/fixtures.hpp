#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include <gradus/io/json.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/pipeline.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace gradus;
using json = nlohmann::json;
using ids = std::vector<token_id>;

inline const std::filesystem::path parity = std::filesystem::path(GRADUS_TESTS_DIR) / "parity";

inline std::filesystem::path tiny(const std::string& name) { return parity / "checkpoints" / name; }

inline const std::vector<std::string> tiny_names{"gpt2",
                                                 "gpt2-f16-scaled",
                                                 "t5",
                                                 "flan-t5",
                                                 "llama",
                                                 "llama-bf16-tied",
                                                 "llama-linear",
                                                 "llama-3",
                                                 "mistral",
                                                 "qwen2",
                                                 "qwen2-yarn",
                                                 "qwen3",
                                                 "bart",
                                                 "pegasus",
                                                 "mixtral",
                                                 "qwen3-moe",
                                                 "qwen3.5",
                                                 "qwen3.5-moe-wrapped",
                                                 "gemma2",
                                                 "gemma3-wrapped",
                                                 "gemma4",
                                                 "gemma4-moe-wrapped",
                                                 "gemma4-unified",
                                                 "gpt-oss",
                                                 "gpt-oss-mxfp4",
                                                 "phi3",
                                                 "phi3-long",
                                                 "smollm3",
                                                 "lfm2",
                                                 "ministral3-fp8-wrapped",
                                                 "granite",
                                                 "granite-moe",
                                                 "gpt-neox",
                                                 "llama-dynamic"};

template <class X>
auto host(const X& x) {
  return to_vector(to<cpu>(x));
}

/// Infinite if the sizes differ or a value is NaN.
inline float largest_difference(const std::vector<float>& a, const std::vector<float>& b) {
  float largest = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    largest = std::isnan(a[i] - b[i]) ? INFINITY : std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

/// A row that transformers was run on, and what it gave.
struct reference_run {
  ids prompt, target;
  std::vector<float> logits, embedded;

  explicit reference_run(const std::string& name) {
    const detail::safetensors_file file(tiny(name) / "expected.safetensors");
    const auto read = [&]<class T>(const std::string& key, std::vector<T>& values) {
      if (!file.contains(key)) return;
      const detail::array data = file.read(key);
      values.resize(data.count());
      std::memcpy(values.data(), data.data, data.bytes());
    };
    read("prompt", prompt);
    read("target", target);
    read("logits", logits);
    read("embedded", embedded);
  }

  template <class Model>
  [[nodiscard]] auto input_for(const Model& model, cache_options cache = {}) const {
    auto input = model.start({prompt}, cache);
    for (std::size_t i = 1; i < target.size(); ++i) {
      input.tokens.append(full<per_batch<token_id, typename Model::device_type>>({1}, target[i]));
    }
    return input;
  }

  template <class Model>
  [[nodiscard]] std::vector<float> logits_of(const Model& model, cache_options cache = {}) const {
    return host(model(input_for(model, cache), {.positions = 50}).logits);
  }
};

/// Runs a case that transformers ran one prompt at a time, and checks the tokens and the beams' scores.
template <class Model>
void check_case(const Model& model, const json& recorded, std::size_t first, std::size_t count,
                const std::string& more_options = "") {
  const auto prompts = recorded["prompts"].get<std::vector<ids>>();
  const auto options = recorded["options"].get<std::string>() + more_options;
  const auto result = generate(model, sequences<typename Model::device_type>(std::span(prompts).subspan(first, count)),
                               parse_options(options));
  for (std::size_t prompt = 0; prompt < count; ++prompt) {
    const json& expected = recorded["expected"][first + prompt];
    CAPTURE(model.config().model_type, options, prompts[first + prompt]);
    CHECK(result.sequences[prompt].size() == expected.size());
    for (std::size_t i = 0; i < std::min(expected.size(), result.sequences[prompt].size()); ++i) {
      const generated_sequence& actual = result.sequences[prompt][i];
      const double score = expected[i].value("score", actual.score);
      // Two returned beams whose scores tie to within rounding may come in either order.
      const auto tied = std::find_if(expected.begin(), expected.end(), [&](const json& other) {
        return other.contains("score") && std::abs(other.value("score", 0.0) - score) < 5e-5 &&
               other["ids"] == actual.ids;
      });
      CHECK(actual.ids == (tied != expected.end() ? *tied : expected[i])["ids"].template get<ids>());
      CHECK(std::abs(actual.score - score) < 1e-3 * (1 + std::abs(score)));
    }
  }
}
