#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <gradus/generation/options/options.hpp>
#include <gradus/pipeline/completion.hpp>
#include <gradus/pipeline/text_stream.hpp>

namespace gradus::detail {

/// A grammar decides how a text begins and ends, so the model's forced tokens give way, and the caller's are refused.
/// Only `start_mark` is still forced, unless it is -1.
generation_options under_grammar(generation_options options, const grammar_matcher& matcher, token_id start_mark);

/// Turns the tokens of one call into its texts. Without a tokenizer they stay empty.
class text_writer {
 public:
  /// `contexts` has what each prompt's texts continue.
  text_writer(std::optional<tokenizer> source, std::vector<std::vector<token_id>> contexts,
              std::vector<std::string> stops, std::function<void(const streamed_text&)> on_text,
              std::optional<grammar_matcher> grammar, std::function<void(const streamed_token&)> on_token,
              std::vector<token_id> shown);

  void push(const streamed_token& token);

  /// After every token of `generated` was pushed.
  text_result finish(generation_result generated);

 private:
  struct text {
    text_stream stream;
    std::string so_far{};
  };

  text& text_of(index_t prompt, index_t sequence);

  void write(index_t prompt, index_t sequence, const std::string& chunk);

  std::optional<tokenizer> source_;
  std::vector<std::vector<token_id>> contexts_;
  std::vector<std::string> stops_;
  std::function<void(const streamed_text&)> on_text_;
  std::optional<grammar_matcher> grammar_;
  std::function<void(const streamed_token&)> on_token_;
  std::vector<token_id> shown_;
  std::vector<std::vector<text>> texts_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/text_writer.ipp>
#endif
