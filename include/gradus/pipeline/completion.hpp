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

struct completion : generated_sequence {
  std::string text;      ///< Without special tokens, and cut before a stop string.
  bool complete = true;  ///< False if a grammar was given, and the text ended before it was a whole text of that.
};

struct text_result {
  std::vector<std::vector<completion>> sequences;  ///< For each prompt.
  std::optional<std::uint64_t> seed;
  generation_statistics statistics;

  /// The first prompt's first sequence, which is all that most calls have.
  [[nodiscard]] completion first() const {
    if (sequences.empty() || sequences[0].empty())
      detail::fail(failure_code::out_of_range, "first: there is no sequence");
    return sequences[0][0];
  }
};

/// The next part of `result.sequences[prompt][sequence].text`. It is never empty, and never splits a character.
struct streamed_text {
  index_t prompt;
  index_t sequence;
  std::string_view text;
};

template <known_device Device = cpu>
struct text_hooks {
  any_processor<Device> processor{};
  any_processor<Device> after_filters{};
  std::optional<any_selector<Device>> selector{};
  any_stop<Device> stop{};
  std::function<void(const streamed_text&)> on_text{};
  std::stop_token cancel{};
  std::optional<grammar_matcher> grammar{};  ///< From `pipeline::matcher`. Reuse one: its copies share their masks.
  any_drafter<Device> draft{};
  strategy_maker<Device> strategy{};
  hidden_request hidden{};
  std::vector<prompt_payload> payloads{};
  std::function<void(const streamed_token&)> on_token{};  ///< Gets each token before `on_text` gets its text.
  std::vector<token_id> shown_tokens{};                   ///< Special tokens that stay in the text.
};

}  // namespace gradus
