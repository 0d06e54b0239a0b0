#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/generate.hpp>
#include <gradus/generation/steps/constraint.hpp>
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
  std::optional<any_selector<Device>> selector{};
  any_stop<Device> stop{};
  std::function<void(const streamed_text&)> on_text{};
  std::stop_token cancel{};
  std::optional<grammar_matcher> grammar{};  ///< From `pipeline::matcher`. Reuse one: its copies share their masks.
  any_drafter<Device> draft{};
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

/// All of `hooks` but `on_text`, as `generate` takes them.
template <class Device>
generation_hooks<Device> steps_from(const text_hooks<Device>& hooks, const std::optional<tokenizer>& source) {
  generation_hooks<Device> steps{.processor = hooks.processor,
                                 .selector = hooks.selector,
                                 .stop = hooks.stop,
                                 .cancel = hooks.cancel,
                                 .draft = hooks.draft};
  if (hooks.grammar) {
    steps.processor |= constrain(*hooks.grammar);
    steps.stop |= constrain(*hooks.grammar);
  }
  if (source) steps.vocabulary = source->vocabulary();
  return steps;
}

/// Turns the tokens of one call into its texts. Without a tokenizer they stay empty.
class text_writer {
 public:
  /// `contexts` has what each prompt's texts continue.
  text_writer(std::optional<tokenizer> source, std::vector<std::vector<token_id>> contexts,
              std::vector<std::string> stops, std::function<void(const streamed_text&)> on_text,
              std::optional<grammar_matcher> grammar)
      : source_(std::move(source)),
        contexts_(std::move(contexts)),
        stops_(std::move(stops)),
        on_text_(std::move(on_text)),
        grammar_(std::move(grammar)),
        texts_(contexts_.size()) {}

  void push(const streamed_token& token) {
    if (source_) write(token.prompt, token.sequence, text_of(token.prompt, token.sequence).stream.push(token.id));
  }

  /// After every token of `generated` was pushed.
  text_result finish(generation_result generated) {
    text_result result{std::vector<std::vector<completion>>(contexts_.size()), generated.seed, generated.statistics};
    for (index_t prompt = 0; prompt < std::ssize(contexts_); ++prompt) {
      for (index_t i = 0; i < std::ssize(generated.sequences[prompt]); ++i) {
        completion each{std::move(generated.sequences[prompt][i]), {}};
        bool cut = false;
        if (source_) {
          write(prompt, i, text_of(prompt, i).stream.finish());
          each.text = std::move(text_of(prompt, i).so_far);
          cut = text_of(prompt, i).stream.stopped();
        }
        each.complete = !grammar_ || completes(*grammar_, each, cut);
        result.sequences[prompt].push_back(std::move(each));
      }
    }
    return result;
  }

 private:
  struct text {
    text_stream stream;
    std::string so_far{};
  };

  text& text_of(index_t prompt, index_t sequence) {
    while (std::ssize(texts_[prompt]) <= sequence) texts_[prompt].push_back({{*source_, contexts_[prompt], stops_}});
    return texts_[prompt][sequence];
  }

  void write(index_t prompt, index_t sequence, const std::string& chunk) {
    text_of(prompt, sequence).so_far += chunk;
    if (on_text_ && !chunk.empty()) on_text_({prompt, sequence, chunk});
  }

  std::optional<tokenizer> source_;
  std::vector<std::vector<token_id>> contexts_;
  std::vector<std::string> stops_;
  std::function<void(const streamed_text&)> on_text_;
  std::optional<grammar_matcher> grammar_;
  std::vector<std::vector<text>> texts_;
};

}  // namespace detail

/// A backend's `ticket`, wrapped in text by `pipeline::submit`.
template <class Ticket>
class [[nodiscard]] text_ticket {
 public:
  [[nodiscard]] bool ready() const { return tokens_.ready(); }
  void cancel() const noexcept { tokens_.cancel(); }

  /// Streams to `on_text` on this thread, and gives the result or throws the failure, as the pipeline's own calls do.
  text_result get() && {
    while (const auto token = tokens_.next()) writer_.push(*token);
    auto answer = tokens_.wait();
    if (!answer) throw failure(answer.error());
    return writer_.finish(std::move(*answer));
  }

 private:
  friend detail::access;

  text_ticket(Ticket tokens, detail::text_writer writer) : tokens_(std::move(tokens)), writer_(std::move(writer)) {}

  Ticket tokens_;
  detail::text_writer writer_;
};

}  // namespace gradus
