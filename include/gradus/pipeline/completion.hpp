#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/generation/constraint.hpp>
#include <gradus/generation/generate.hpp>
#include <gradus/pipeline/text_stream.hpp>

namespace gradus {

struct completion : generated_sequence {
  std::string text;      ///< Without special tokens, and cut before a stop string.
  bool complete = true;  ///< False if a grammar was given, and the text ended before it was a whole text of that.
};

struct text_result {
  std::vector<std::vector<completion>> sequences;  ///< For each prompt.
  std::optional<std::uint64_t> seed;
  generation_statistics statistics;
};

/// The next part of `result.sequences[prompt][sequence].text`. It is never empty, and never splits a character.
struct streamed_text {
  index_t prompt;
  index_t sequence;
  std::string_view text;
};

template <known_device Device = cpu>
struct text_hooks {
  std::function<void(const streamed_text&)> on_text{};
  std::optional<grammar_matcher> grammar{};  ///< From `pipeline::matcher`. Reuse one: its copies share their masks.
  std::stop_token cancel{};
  any_processor<Device> processor{};
  any_stop<Device> stop{};
};

namespace detail {

inline bool completes(grammar_matcher matcher, const completion& result, bool text_was_cut) {
  if (text_was_cut) return is_accepted(matcher.accept_bytes(result.text)) && matcher.is_complete();
  for (const token_id id : result.ids) {
    if (!matcher.is_finished() && !is_accepted(matcher.accept(id))) return false;
  }
  return matcher.is_finished() || matcher.is_complete();
}

/// A grammar decides how a text begins and ends, so the model's forced tokens give way, and the caller's are refused.
inline generation_options under_grammar(generation_options options, const std::optional<grammar_matcher>& matcher) {
  if (!matcher) return options;
  const auto refuse = [](std::string_view key) {
    fail(failure_code::invalid_argument, key, ": cannot be used with a grammar");
  };
  const std::span<const token_id> ends = matcher->index().end_tokens();
  if (options.eos_token_id && *options.eos_token_id != std::vector(ends.begin(), ends.end())) refuse("eos_token_id");
  if (options.forced_bos_token_id.value_or(-1) != -1) refuse("forced_bos_token_id");
  if (options.forced_eos_token_id && !options.forced_eos_token_id->empty()) refuse("forced_eos_token_id");
  options.forced_bos_token_id = -1;
  options.forced_eos_token_id.emplace();
  return options;
}

/// Wraps one call of `generate`, which `run(hooks)` makes, in text. Without a tokenizer the texts stay empty.
template <class Device, class Run>
text_result complete(const std::optional<tokenizer>& source, const std::vector<std::vector<token_id>>& prompts,
                     bool continues_prompt, const generation_options& options, text_hooks<Device> hooks,
                     const Run& run) {
  struct writer {
    text_stream stream;
    std::string text{};
  };
  std::vector<std::vector<writer>> writers(prompts.size());
  // A decoder drops the space at the very start of a text, but to a grammar that space is part of it.
  const auto opening =
      source && hooks.grammar ? source->encode("a", {.add_special_tokens = false}) : std::vector<token_id>{};
  const auto writer_of = [&](index_t prompt, index_t sequence) -> writer& {
    while (std::ssize(writers[prompt]) <= sequence) {
      const std::vector<token_id>& context = continues_prompt ? prompts[prompt] : opening;
      writers[prompt].push_back({{*source, context, options.stop_strings.value_or(std::vector<std::string>{})}});
    }
    return writers[prompt][sequence];
  };
  const auto write = [&](index_t prompt, index_t sequence, const std::string& chunk) {
    writer_of(prompt, sequence).text += chunk;
    if (hooks.on_text && !chunk.empty()) hooks.on_text({prompt, sequence, chunk});
  };

  generation_hooks<Device> steps{std::move(hooks.processor), std::move(hooks.stop), {}, hooks.cancel};
  if (hooks.grammar) {
    steps.processor |= constrain(*hooks.grammar);
    steps.stop |= constrain(*hooks.grammar);
  }
  if (source) {
    steps.vocabulary = source->vocabulary();
    steps.on_token = [&](const streamed_token& token) {
      write(token.prompt, token.sequence, writer_of(token.prompt, token.sequence).stream.push(token.id));
    };
  }

  generation_result generated = run(std::move(steps));
  text_result result{std::vector<std::vector<completion>>(prompts.size()), generated.seed, generated.statistics};
  for (index_t prompt = 0; prompt < std::ssize(prompts); ++prompt) {
    for (index_t i = 0; i < std::ssize(generated.sequences[prompt]); ++i) {
      completion each{std::move(generated.sequences[prompt][i]), {}};
      bool cut = false;
      if (source) {
        write(prompt, i, writer_of(prompt, i).stream.finish());
        each.text = std::move(writer_of(prompt, i).text);
        cut = writer_of(prompt, i).stream.stopped();
      }
      each.complete = !hooks.grammar || completes(*hooks.grammar, each, cut);
      result.sequences[prompt].push_back(std::move(each));
    }
  }
  return result;
}

}  // namespace detail
}  // namespace gradus
