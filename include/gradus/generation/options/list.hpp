#pragma once

#include <string_view>

#include <gradus/generation/options/options.hpp>

namespace gradus::detail {

/// Calls `visit(name, member, help)` for every option: the one list from which parsing, merging and help are made.
template <class Visitor>
void for_each_option(Visitor&& visit) {
#define GRADUS_OPTION(name, help) visit(std::string_view(#name), &generation_options::name, std::string_view(help))
  GRADUS_OPTION(max_new_tokens, "The most tokens to generate. 128 if no length is set anywhere.");
  GRADUS_OPTION(max_length, "The most tokens in a row, prompt included. max_new_tokens wins over it.");
  GRADUS_OPTION(min_new_tokens, "Bans the end tokens until this many are generated.");
  GRADUS_OPTION(min_length, "The same, counting the prompt. min_new_tokens wins over it.");
  GRADUS_OPTION(max_time, "Ends every row after this many seconds.");
  GRADUS_OPTION(max_iterations, "Ends every row after this many steps, with no forced end token.");
  GRADUS_OPTION(stop_strings, "Ends a row at any of these texts, which is cut from the text.");
  GRADUS_OPTION(eos_token_id, "The end tokens, in place of the model's.");
  GRADUS_OPTION(ignore_eos_token, "Goes on generating past an end token.");
  GRADUS_OPTION(do_sample, "Draws tokens, or beams, at random. Default: false.");
  GRADUS_OPTION(temperature, "Divides the scores before sampling. 0 means greedy. Default: 1.");
  GRADUS_OPTION(top_k, "Samples among the k best. 0 means all. Default: 50.");
  GRADUS_OPTION(top_p, "Samples among the fewest best tokens with this much probability. Default: 1.");
  GRADUS_OPTION(min_p, "Samples among tokens at least this fraction as likely as the best. Default: 0.");
  GRADUS_OPTION(typical_p, "Samples among the most typical tokens with this much probability. Default: 1.");
  GRADUS_OPTION(epsilon_cutoff, "Samples among tokens with at least this probability. Default: 0.");
  GRADUS_OPTION(eta_cutoff, "The same, with a cutoff that falls as the entropy rises. Default: 0.");
  GRADUS_OPTION(top_n_sigma, "Samples among tokens within this many standard deviations of the best score.");
  GRADUS_OPTION(xtc_probability, "How often sampling leaves out the likely tokens but for the least. Default: 0.");
  GRADUS_OPTION(xtc_threshold, "The probability from which a token counts as likely for that. Default: 0.1.");
  GRADUS_OPTION(seed, "Of the draws. If none is given, one is drawn and reported.");
  GRADUS_OPTION(torch_rng, "Draws as transformers does on the CPU after torch.manual_seed(seed). Slower.");
  GRADUS_OPTION(distinct_seeds, "Prompt i draws with seed + i. Without a seed, equal prompts turn it on.");
  GRADUS_OPTION(num_beams, "More than 1 makes it a beam search. At most 1024. Default: 1.");
  GRADUS_OPTION(num_return_sequences, "How many samples or best beams to return. At most 1024. Default: 1.");
  GRADUS_OPTION(length_penalty,
                "A beam's score is divided by its length to this power. Above 0 favours long ones. Default: 1.");
  GRADUS_OPTION(early_stopping, "When beam search gives up: false, true or never. Default: false.");
  GRADUS_OPTION(num_beam_groups, "Divides the beams into groups that avoid each other's tokens. Default: 1.");
  GRADUS_OPTION(diversity_penalty,
                "Subtracted from a token for each beam of an earlier group that has just chosen it.");
  GRADUS_OPTION(penalty_alpha,
                "Above 0, contrastive search among the top_k: the weight of a token's likeness to the text.");
  GRADUS_OPTION(dola_layers,
                "DoLa: contrasts the scores with those of these layers: low, high, or a list; [] for none.");
  GRADUS_OPTION(repetition_penalty, "Above 1, discourages every token of the row, prompt included.");
  GRADUS_OPTION(encoder_repetition_penalty, "Above 1, favours the tokens of the prompt.");
  GRADUS_OPTION(frequency_penalty, "Subtracted from a token's score each time that it was generated.");
  GRADUS_OPTION(presence_penalty, "Subtracted once from the score of a token that was generated.");
  GRADUS_OPTION(dry_multiplier, "Above 0, penalises a token that would lengthen a repetition. Default: 0.");
  GRADUS_OPTION(dry_base, "That penalty grows by this factor with each further token. Default: 1.75.");
  GRADUS_OPTION(dry_allowed_length, "A repetition of this many tokens is the first to be penalised. Default: 2.");
  GRADUS_OPTION(dry_sequence_breakers,
                "No repetition reaches across a token that holds one of these. Default: a line break, :, \" and *.");
  GRADUS_OPTION(no_repeat_ngram_size, "No n-gram of this size occurs twice.");
  GRADUS_OPTION(encoder_no_repeat_ngram_size, "No n-gram of this size is copied from the prompt.");
  GRADUS_OPTION(bad_words_ids, "Token sequences that are never generated: [[1,2],[3]].");
  GRADUS_OPTION(sequence_bias, "Token sequences with an amount to add to their scores: [[[1,2],-3.5]].");
  GRADUS_OPTION(suppress_tokens, "Tokens that are never generated.");
  GRADUS_OPTION(begin_suppress_tokens, "Tokens that are never generated first.");
  GRADUS_OPTION(forced_bos_token_id,
                "The token that follows a row of length 1, such as a decoder's start. -1 means none.");
  GRADUS_OPTION(forced_eos_token_id, "The last token of a row that reaches its length limit.");
  GRADUS_OPTION(renormalize_logits, "Applies log_softmax after all processors.");
  GRADUS_OPTION(top_logprobs, "Also gives the model's k best tokens at each place. At most 256. Default: 0.");
  GRADUS_OPTION(threads, "For this call. Default: OpenMP's.");
  GRADUS_OPTION(use_cache, "If false, the model reads the whole row at every step. Default: true.");
  GRADUS_OPTION(kv_cache_fp8, "Holds keys and values in 8 bits.");
  GRADUS_OPTION(kv_cache_f16, "Holds keys and values in 16 bits.");
  GRADUS_OPTION(trim_logits, "Computes logits for the last position of a prompt only. Default: true.");
  GRADUS_OPTION(ignore_eos, "Never waits for the device to learn that rows have ended. The tokens are the same.");
  GRADUS_OPTION(max_input_length, "Refuses a longer prompt.");
  GRADUS_OPTION(static_shapes, "Keeps the shapes of a step fixed. Needs bucket_width or max_input_length.");
  GRADUS_OPTION(bucket_width, "Static shapes grow by this many positions at a time. Default: all at once.");
  GRADUS_OPTION(reuse_cache,
                "Reserves the whole cache at once, and keeps its memory for later calls. Needs static_shapes.");
  GRADUS_OPTION(use_graphs,
                "Records a step for each bucket, and replays it. Needs static_shapes. Default: true with them.");
  GRADUS_OPTION(limit_graphs, "Records no graph for the prompt. Needs use_graphs.");
#undef GRADUS_OPTION
}

}  // namespace gradus::detail
