#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/generation/hooks.hpp>
#include <gradus/grammar/matcher.hpp>

namespace gradus {

/// A generated sequence with its text.
struct completion : generated_sequence {
  std::string text;      ///< The new text, without special tokens, and cut before a stop string.
  bool complete = true;  ///< False if a grammar was given, and the text ended before it was a whole text of that.
};

/// What a pipeline's `generate` gives.
struct text_result {
  std::vector<std::vector<completion>> sequences;  ///< The sequences of each prompt.
  std::optional<std::uint64_t> seed;               ///< The one that sampling used, given or drawn.
  generation_statistics statistics;                ///< Times and counts.

  /// The first prompt's first sequence, which is all that most calls have.
  /// \throws out_of_range if there is none.
  [[nodiscard]] completion first() const {
    if (sequences.empty() || sequences[0].empty())
      detail::fail(failure_code::out_of_range, "first: there is no sequence");
    return sequences[0][0];
  }
};

/// The next part of `result.sequences[prompt][sequence].text`. It is never empty, and never splits a character.
struct streamed_text {
  index_t prompt;         ///< Which prompt.
  index_t sequence;       ///< Which of its sequences.
  std::string_view text;  ///< Valid during the callback.
};

/// Your own steps and callbacks, which a pipeline's calls take beside their options.
template <known_device Device = cpu>
struct text_hooks {
  any_processor<Device> processor{};  ///< Runs after the options' constraints, and before temperature and the filters.
  any_processor<Device> after_filters{};           ///< Runs after temperature and the filters.
  std::optional<any_selector<Device>> selector{};  ///< Chooses each token, in place of the greedy choice or the draw.
  any_stop<Device> stop{};                         ///< Ends rows, beside the stops of the options.
  std::function<void(const streamed_token&)> on_token{};  ///< Gets each token before `on_text` gets its text.
  std::function<void(const streamed_text&)> on_text{};    ///< Gets each part of the text as soon as it is certain.
  std::stop_token cancel{};  ///< Ends the call at the next step or chunk of the prompt, with what there is.
  /// Holds the text to a grammar, from `pipeline::matcher`. Reuse one: its copies share their masks.
  std::optional<grammar_matcher> grammar{};
  any_drafter<Device> draft{};             ///< Guesses tokens, for speculation.
  strategy_maker<Device> strategy{};       ///< In place of the one that the options would choose.
  hidden_request hidden{};                 ///< What your steps read of `scores::hidden()`.
  std::vector<prompt_payload> payloads{};  ///< None, or one for each prompt: see `sequences::with_payloads`.
  std::vector<token_id> shown_tokens{};    ///< Special tokens that stay in the text.
};

}  // namespace gradus
