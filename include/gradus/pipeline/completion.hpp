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

inline bool completes(grammar_matcher matcher, std::span<const token_id> ids) {
  for (const token_id id : ids) {
    if (!matcher.is_finished() && !is_accepted(matcher.accept(id))) return false;
  }
  return matcher.is_finished() || matcher.is_complete();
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
  const auto writer_of = [&](index_t prompt, index_t sequence) -> writer& {
    while (std::ssize(writers[prompt]) <= sequence) {
      const auto context = continues_prompt ? std::span(prompts[prompt]) : std::span<const token_id>();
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
      if (source) {
        write(prompt, i, writer_of(prompt, i).stream.finish());
        each.text = std::move(writer_of(prompt, i).text);
      }
      each.complete = !hooks.grammar || completes(*hooks.grammar, each.ids);
      result.sequences[prompt].push_back(std::move(each));
    }
  }
  return result;
}

}  // namespace detail
}  // namespace gradus
