// Usage: bench_gpu FOLDER WEIGHTS STEPS KIND:CONTEXT:BATCH...
// Prints the tokens a second of each row on gpu<0>, with a 16-bit cache: the median of three, after one that warms up.
//
//   generate   STEPS of greedy decoding after prompts of CONTEXT tokens, with static shapes and graphs
//   serve      the same as requests to a backend, from when the last has its first token
//   prefill    reading those prompts

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <gradus/models.hpp>
#include <gradus/serving.hpp>

#include "../../../examples/weight_names.hpp"

namespace {

using namespace gradus;
using model_type = auto_model<gpu<0>>;
using prompt_list = std::vector<std::vector<token_id>>;

generation_options for_tokens(index_t count) {
  return {.max_new_tokens = count, .ignore_eos_token = true, .do_sample = false, .kv_cache_f16 = true};
}

double generating(const model_type& model, const prompt_list& prompts, index_t steps) {
  generation_options options = for_tokens(steps + 1);
  options.static_shapes = options.limit_graphs = options.reuse_cache = true;
  options.bucket_width = 256;
  const generation_statistics all = generate(model, sequences<gpu<0>>(prompts), options).statistics;
  return static_cast<double>(steps * std::ssize(prompts)) / (all.duration - all.time_to_first_token);
}

double prefilling(const model_type& model, const prompt_list& prompts) {
  const generation_statistics all = generate(model, sequences<gpu<0>>(prompts), for_tokens(1)).statistics;
  return static_cast<double>(all.tokens_in) / all.duration;
}

/// NaN if the GPU has no room for all the requests at once.
double serving(const model_type& model, const prompt_list& prompts, index_t steps) {
  constexpr index_t chunk = 2048;
  constexpr index_t settling = 2;  // For the graph of this size of batch.
  const index_t batch = std::ssize(prompts);
  const single_worker_backend backend(
      model, {.max_batch = batch, .max_cache_bytes = index_t{1} << 50U, .max_prefixes = 0, .prefill_tokens = chunk});
  const index_t steps_for_prompts = batch * (std::ssize(prompts[0]) / chunk + 2);
  std::vector<ticket> tickets;
  tickets.reserve(prompts.size());
  for (const auto& prompt : prompts)
    tickets.push_back(backend.submit(prompt, for_tokens(steps_for_prompts + settling + steps + 2)));

  const auto wait_for = [&](index_t tokens) {
    while (tokens-- > 0) {
      if (!tickets.back().next()) throw failure(tickets.back().wait().error());
    }
    return std::chrono::steady_clock::now();
  };
  const auto begun = wait_for(1 + settling);
  const bool is_whole = backend.status().running == batch;
  const std::chrono::duration<double> taken = wait_for(steps) - begun;
  for (const ticket& each : tickets) each.cancel();
  return is_whole ? static_cast<double>(steps * batch) / taken.count() : NAN;
}

/// NaN for a row that the GPU has no room for.
double rate_of(const model_type& model, std::string row, index_t steps) try {
  std::replace(row.begin(), row.end(), ':', ' ');
  std::string kind;
  std::size_t context = 0, batch = 0;
  std::istringstream(row) >> kind >> context >> batch;
  if (context * batch == 0 || (kind != "generate" && kind != "serve" && kind != "prefill"))
    throw std::invalid_argument("this is not a row: " + row);
  prompt_list prompts(batch, std::vector<token_id>(context));
  for (std::size_t i = 0; i < batch * context; ++i) prompts[i % batch][i / batch] = static_cast<token_id>(i * 7 % 61);

  std::array<double, 4> rates{};
  for (double& rate : rates) {
    rate = kind == "generate" ? generating(model, prompts, steps)
           : kind == "serve"  ? serving(model, prompts, steps)
                              : prefilling(model, prompts);
    if (std::isnan(rate)) return rate;
  }
  std::sort(rates.begin() + 1, rates.end());
  return rates[2];
} catch (const failure& error) {
  if (error.code() != failure_code::limit_exceeded) throw;
  std::cerr << error.what() << '\n';
  return NAN;
}

}  // namespace

int main(int count, char** given) try {
  const std::vector<std::string> arguments(given + 1, given + count);
  if (count < 5) throw std::invalid_argument("usage: bench_gpu FOLDER WEIGHTS STEPS KIND:CONTEXT:BATCH...");
  const auto model = model_type::load(arguments[0], {.weights = weight_format_named(arguments[1])});
  for (const std::string& row : std::span(arguments).subspan(3)) {
    const double rate = rate_of(model, row, std::stol(arguments[2]));
    std::cout << row << ' ' << rate << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
