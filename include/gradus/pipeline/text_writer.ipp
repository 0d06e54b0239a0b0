#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include <gradus/pipeline/text_writer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

inline bool completes(grammar_matcher matcher, const completion& result, bool text_was_cut) {
  if (text_was_cut) return is_accepted(matcher.accept_bytes(result.text)) && matcher.is_complete();
  const std::span<const token_id> ends = matcher.index().end_tokens();
  for (const token_id id : result.ids) {
    if (matcher.index().vocabulary().is_special(id) && std::count(ends.begin(), ends.end(), id) == 0) continue;
    if (!matcher.is_finished() && !is_accepted(matcher.accept(id))) return false;
  }
  return matcher.is_finished() || matcher.is_complete();
}

GRADUS_DEFINITION generation_options under_grammar(generation_options options, const grammar_matcher& matcher,
                                                   token_id start_mark) {
  const auto refuse = [](std::string_view key) {
    fail(failure_code::invalid_argument, key, ": cannot be used with a grammar");
  };
  const std::span<const token_id> ends = matcher.index().end_tokens();
  if (options.eos_token_id && *options.eos_token_id != std::vector(ends.begin(), ends.end())) refuse("eos_token_id");
  if (options.forced_bos_token_id.value_or(-1) != -1) refuse("forced_bos_token_id");
  if (options.forced_eos_token_id && !options.forced_eos_token_id->empty()) refuse("forced_eos_token_id");
  options.forced_bos_token_id = options.forced_bos_token_id.value_or(start_mark);
  options.forced_eos_token_id.emplace();
  return options;
}

GRADUS_DEFINITION text_writer::text_writer(std::optional<tokenizer> source, std::vector<std::vector<token_id>> contexts,
                                           std::vector<std::string> stops,
                                           std::function<void(const streamed_text&)> on_text,
                                           std::optional<grammar_matcher> grammar,
                                           std::function<void(const streamed_token&)> on_token,
                                           std::vector<token_id> shown)
    : source_(std::move(source)),
      contexts_(std::move(contexts)),
      stops_(std::move(stops)),
      on_text_(std::move(on_text)),
      grammar_(std::move(grammar)),
      on_token_(std::move(on_token)),
      shown_(std::move(shown)),
      texts_(contexts_.size()) {}

GRADUS_DEFINITION void text_writer::push(const streamed_token& token) {
  if (on_token_) on_token_(token);
  if (source_) write(token.prompt, token.sequence, text_of(token.prompt, token.sequence).stream.push(token.id));
}

GRADUS_DEFINITION text_result text_writer::finish(generation_result generated) {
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
      each.complete = !grammar_ || completes(grammar_->following(contexts_[prompt]), each, cut);
      result.sequences[prompt].push_back(std::move(each));
    }
  }
  return result;
}

GRADUS_DEFINITION text_writer::text& text_writer::text_of(index_t prompt, index_t sequence) {
  while (std::ssize(texts_[prompt]) <= sequence)
    texts_[prompt].push_back({{*source_, contexts_[prompt], stops_, shown_}});
  return texts_[prompt][sequence];
}

GRADUS_DEFINITION void text_writer::write(index_t prompt, index_t sequence, const std::string& chunk) {
  text_of(prompt, sequence).so_far += chunk;
  if (on_text_ && !chunk.empty()) on_text_({prompt, sequence, chunk});
}

}  // namespace gradus::detail
