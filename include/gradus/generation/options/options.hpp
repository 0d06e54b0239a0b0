#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/generation/steps/restrictions.hpp>

namespace gradus {

/// When beam search gives up on a prompt that has as many finished sequences as beams.
enum class early_stopping {
  heuristic,  ///< `false`: once the best running beam, at its present length, is no better than the worst of them.
  when_full,  ///< `true`: at once.
  never,      ///< `never`: once no running beam could become better at any allowed length.
};

/// The early layers for DoLa: a list, in which 0 is the embeddings, or every other layer of one half of the model.
struct layer_choice {
  /// Where the layers are taken from.
  enum source {
    listed,  ///< From `layers`.
    low,     ///< From the first half of the model.
    high     ///< From its second half.
  };

  source part = listed;           ///< Which of the three.
  std::vector<index_t> layers{};  ///< The list, if `part` is `listed`.

  layer_choice() = default;

  /// From `low` or `high`.
  layer_choice(source of_model) : part(of_model) {}

  /// From a list.
  layer_choice(std::vector<index_t> list) : layers(std::move(list)) {}
};

/// The options of `generate`, under transformers' names. One that is not set takes the model's value, and failing that
/// the default. `option_help()` describes each. Members are only ever
/// added.
struct generation_options {
  std::optional<index_t> max_new_tokens{};
  std::optional<index_t> max_length{};
  std::optional<index_t> min_new_tokens{};
  std::optional<index_t> min_length{};
  std::optional<double> max_time{};
  std::optional<index_t> max_iterations{};
  std::optional<std::vector<std::string>> stop_strings{};
  std::optional<std::vector<token_id>> eos_token_id{};
  std::optional<bool> ignore_eos_token{};

  std::optional<bool> do_sample{};
  std::optional<double> temperature{};
  std::optional<index_t> top_k{};
  std::optional<double> top_p{};
  std::optional<double> min_p{};
  std::optional<double> typical_p{};
  std::optional<double> epsilon_cutoff{};
  std::optional<double> eta_cutoff{};
  std::optional<double> top_n_sigma{};
  std::optional<double> xtc_probability{};
  std::optional<double> xtc_threshold{};
  std::optional<std::uint64_t> seed{};
  std::optional<bool> torch_rng{};
  std::optional<bool> distinct_seeds{};

  std::optional<index_t> num_beams{};
  std::optional<index_t> num_return_sequences{};
  std::optional<double> length_penalty{};
  std::optional<gradus::early_stopping> early_stopping{};
  std::optional<index_t> num_beam_groups{};
  std::optional<double> diversity_penalty{};
  std::optional<double> penalty_alpha{};
  std::optional<layer_choice> dola_layers{};

  std::optional<double> repetition_penalty{};
  std::optional<double> encoder_repetition_penalty{};
  std::optional<double> frequency_penalty{};
  std::optional<double> presence_penalty{};
  std::optional<double> dry_multiplier{};
  std::optional<double> dry_base{};
  std::optional<index_t> dry_allowed_length{};
  std::optional<std::vector<std::string>> dry_sequence_breakers{};
  std::optional<index_t> no_repeat_ngram_size{};
  std::optional<index_t> encoder_no_repeat_ngram_size{};
  std::optional<std::vector<std::vector<token_id>>> bad_words_ids{};
  std::optional<std::vector<biased_sequence>> sequence_bias{};
  std::optional<std::vector<token_id>> suppress_tokens{};
  std::optional<std::vector<token_id>> begin_suppress_tokens{};
  std::optional<token_id> forced_bos_token_id{};
  std::optional<std::vector<token_id>> forced_eos_token_id{};
  std::optional<bool> renormalize_logits{};
  std::optional<index_t> top_logprobs{};

  std::optional<index_t> threads{};
  std::optional<bool> use_cache{};
  std::optional<bool> kv_cache_fp8{};
  std::optional<bool> kv_cache_f16{};
  std::optional<bool> trim_logits{};
  std::optional<bool> ignore_eos{};
  std::optional<index_t> max_input_length{};
  std::optional<bool> static_shapes{};
  std::optional<index_t> bucket_width{};
  std::optional<bool> reuse_cache{};
  std::optional<bool> use_graphs{};
  std::optional<bool> limit_graphs{};
};

namespace detail {

/// The most beams, or returned sequences, for one prompt.
inline constexpr index_t max_copies = 1024;

inline constexpr index_t widest_bucket = index_t{1} << 20;

inline index_t checked_top_logprobs(index_t count) {
  if (count > 256) fail(failure_code::limit_exceeded, "top_logprobs: ", count, " is more than 256");
  return count_of("top_logprobs", count);
}

template <class Model>
generation_options defaults_of(const Model& model) {
  if constexpr (requires { model.default_options(); }) return model.default_options();
  return {};
}

}  // namespace detail
}  // namespace gradus
