#pragma once

// From the arguments to a model, and from its results to the console.

#include <unistd.h>

#include <chrono>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <memory>
#include <sstream>

#include "../weight_names.hpp"
#include "arguments.hpp"
#include "console.hpp"
#include "cuda_engine.hpp"
#include "engine.hpp"
#include "gguf.hpp"
#include "requests.hpp"

namespace cli {

inline std::filesystem::path fetch(const std::string& name, const std::string& revision, bool with_weights) {
  if (is_gguf(name)) return name;
  if (with_weights) refuse_gguf_folder(name);
  return gradus::hub::resolve(
      name, {.revision = revision, .fetch_weights = with_weights, .on_progress = gradus::hub::progress_bar()});
}

/// It appears only on a terminal, and once the user has waited for a second.
inline std::function<void(const gradus::hub::progress&)> loading_bar() {
  using clock = std::chrono::steady_clock;
  if (::isatty(STDERR_FILENO) == 0) return {};
  const clock::time_point due = clock::now() + std::chrono::seconds(1);
  return [due, bar = gradus::hub::progress_bar()](const gradus::hub::progress& now) mutable {
    if (clock::now() >= due) bar({"loading", now.done, now.total});
  };
}

inline std::unique_ptr<engine> load_checkpoint(const arguments& given) {
  const auto load_on = given.device == "cpu"    ? load_engine<gradus::cpu>
                       : given.device == "cuda" ? load_cuda_engine
                                                : load_engine<gradus::emulated>;
  return load_on(fetch(given.model, given.revision, true),
                 {.weights = weight_format_named(given.weights),
                  .adapter = given.adapter.empty() ? "" : fetch(given.adapter, "main", true),
                  .activations = activation_format_named(given.activations),
                  .on_progress = loading_bar()});
}

inline std::unique_ptr<engine> load_gguf(const arguments& given, const gradus::generation_options& options) {
  if (given.device != "cpu" || given.weights != "stored" || given.activations != "f32" || !given.adapter.empty())
    throw std::runtime_error(given.model +
                             ": a GGUF file runs as it is, with no --activations, --adapter, --device or --weights");
  return load_gguf_engine(given, options.kv_cache_f16.value_or(false));
}

inline std::unique_ptr<engine> load(const arguments& given, const gradus::generation_options& options) {
  if (given.draft && is_gguf(*given.draft) != is_gguf(given.model))
    throw std::runtime_error("--draft: either both models or neither must be a GGUF file");
  std::unique_ptr<engine> model = is_gguf(given.model) ? load_gguf(given, options) : load_checkpoint(given);
  if (given.draft) model->guess_with(fetch(*given.draft, "main", true));
  if (given.lookup) model->guess_from_prompts();
  return model;
}

/// A backend lowers this to what a GPU has free.
inline gradus::index_t cache_bytes(const arguments& given) {
  if (given.cache_megabytes) return *given.cache_megabytes << 20U;
  return given.device == "cuda" ? std::numeric_limits<gradus::index_t>::max() / 2 : gradus::usable_memory() / 2;
}

inline gradus::index_t prefill_tokens(const arguments& given) {
  return given.device == "cuda" ? 2048 : gradus::backend_options().prefill_tokens;
}

inline void write_first_sequence(const gradus::streamed_text& chunk) { write(chunk.sequence == 0 ? chunk.text : ""); }

inline json top_logprobs_json(const std::vector<std::vector<gradus::token_logprob>>& places) {
  json all = json::array();
  for (const auto& best : places) {
    json& listed = all.emplace_back(json::array());
    for (const auto [id, logprob] : best) listed.push_back({{"id", id}, {"logprob", logprob}});
  }
  return all;
}

/// The statistics of calls that ran one after another.
inline void add(gradus::generation_statistics& total, const gradus::generation_statistics& call) {
  if (total.iterations == 0) total.time_to_first_token = call.time_to_first_token;
  total.duration += call.duration;
  total.iterations += call.iterations;
  total.tokens_in += call.tokens_in;
  total.tokens_reused += call.tokens_reused;
  total.tokens_out += call.tokens_out;
  total.tokens_drafted += call.tokens_drafted;
  total.tokens_accepted += call.tokens_accepted;
  total.graphs += call.graphs;
}

/// In one write, so that the reports of several processes do not mingle.
inline void report(const gradus::generation_statistics& statistics) {
  std::ostringstream line;
  line << std::fixed << std::setprecision(3) << "time to first token " << statistics.time_to_first_token
       << " s, duration " << statistics.duration << " s, iterations " << statistics.iterations << ", tokens in "
       << statistics.tokens_in << " (" << statistics.tokens_reused << " cached), tokens out " << statistics.tokens_out
       << ", " << std::setprecision(1) << statistics.tokens_per_second() << " tokens/s";
  if (statistics.tokens_drafted > 0)
    line << ", guessed " << statistics.tokens_drafted << " (" << statistics.tokens_accepted << " right)";
  if (statistics.graphs > 0) line << ", graphs " << statistics.graphs;
  std::cerr << line.str() + '\n';
}

}  // namespace cli
