#pragma once

#include <limits>
#include <optional>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/options/list.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Refuses what the caller asked for and would have no effect, given all the options together.
inline void refuse_idle_options(const generation_options& asked, const generation_options& all) {
  const auto needs = [](std::string_view key, const auto& value, const auto& neutral, bool met,
                        std::string_view other) {
    if (value && *value != neutral && !met)
      fail(failure_code::invalid_argument, key, ": has no effect without ", other);
  };
  const bool sampling = all.do_sample.value_or(false) || all.temperature == 0.0;
  needs("temperature", asked.temperature, 1.0, sampling, "do_sample");
  needs("top_k", asked.top_k, 0, sampling, "do_sample");
  needs("top_p", asked.top_p, 1.0, sampling, "do_sample");
  needs("min_p", asked.min_p, 0.0, sampling, "do_sample");
  needs("typical_p", asked.typical_p, 1.0, sampling, "do_sample");
  needs("epsilon_cutoff", asked.epsilon_cutoff, 0.0, sampling, "do_sample");
  needs("eta_cutoff", asked.eta_cutoff, 0.0, sampling, "do_sample");

  const bool beams = all.num_beams > 1;
  needs("length_penalty", asked.length_penalty, 1.0, beams, "num_beams above 1");
  needs("early_stopping", asked.early_stopping, early_stopping::heuristic, beams, "num_beams above 1");
  needs("num_return_sequences", all.num_return_sequences, 1, beams || samples(all), "do_sample or num_beams above 1");

  const bool fixed = all.static_shapes.value_or(false);
  needs("bucket_width", asked.bucket_width, 0, fixed, "static_shapes");
  needs("reuse_cache", asked.reuse_cache, false, fixed, "static_shapes");
  needs("reuse_cache", asked.reuse_cache, false, all.use_cache.value_or(true), "use_cache");
  needs("use_graphs", asked.use_graphs, false, fixed, "static_shapes");
  needs("limit_graphs", asked.limit_graphs, false, fixed && all.use_graphs.value_or(true),
        "static_shapes and use_graphs");
  needs("kv_cache_f16", asked.kv_cache_f16, false, !all.kv_cache_fp8.value_or(false), "!kv_cache_fp8");
  if (fixed && !all.bucket_width && !all.max_input_length)
    fail(failure_code::invalid_argument, "static_shapes: needs bucket_width or max_input_length");
}

/// The ranges that no step's constructor checks.
inline void check_ranges(const generation_options& o) {
  const auto within = [](std::string_view key, const std::optional<index_t>& value, index_t low, index_t high) {
    if (value && *value < low) fail(failure_code::invalid_argument, key, ": ", *value, " is not ", low, " or more");
    if (value && *value > high) fail(failure_code::limit_exceeded, key, ": ", *value, " is more than ", high);
  };
  constexpr index_t longest = std::numeric_limits<std::int32_t>::max();
  within("max_new_tokens", o.max_new_tokens, 1, longest);
  within("max_length", o.max_length, 1, longest);
  within("max_iterations", o.max_iterations, 1, longest);
  within("max_input_length", o.max_input_length, 1, longest);
  within("bucket_width", o.bucket_width, 1, widest_bucket);
  within("num_beams", o.num_beams, 1, max_copies);
  within("num_return_sequences", o.num_return_sequences, 1, max_copies);
  within("threads", o.threads, 0, thread_count::limit);
  if (o.max_time) valid("max_time", *o.max_time, *o.max_time >= 0, "0 or more seconds");
  if (o.length_penalty) finite_amount("length_penalty", *o.length_penalty);
}

GRADUS_DEFINITION generation_options resolve_options(const generation_options& asked, generation_options defaults,
                                                     std::vector<token_id> end_tokens, index_t vocabulary_bound) {
  generation_options all = laid_over(asked, std::move(defaults));
  check_ranges(all);
  refuse_idle_options(asked, all);
  if (asked.eos_token_id) require_known_ids("eos_token_id", *asked.eos_token_id, vocabulary_bound);
  if (!all.eos_token_id) all.eos_token_id = std::move(end_tokens);
  if (!all.seed && samples(all)) all.seed = std::random_device{}();
  return all;
}

GRADUS_DEFINITION void check_scoring_options(const generation_options& options) {
  for_each_option([&](std::string_view name, auto member, std::string_view /*help*/) {
    if (!(options.*member) || name == "threads" || name.starts_with("kv_cache_")) return;
    fail(failure_code::invalid_argument, name,
         ": has no effect on score, which takes threads, kv_cache_f16 and kv_cache_fp8");
  });
  check_ranges(options);
  refuse_idle_options(options, options);
}

}  // namespace gradus::detail
