#pragma once

// From a chat and the options of its reply to a prompt, steps and a reader: what conversations and the server share.

#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <gradus/generation/steps/per_row.hpp>
#include <gradus/pipeline/completion.hpp>
#include <gradus/pipeline/reply/forced_text.hpp>
#include <gradus/pipeline/reply/thinking_budget.hpp>
#include <gradus/text/chat_template.hpp>
#include <gradus/text/reply/options.hpp>
#include <gradus/text/reply/reader.hpp>

namespace gradus::detail {

struct reply_plan {
  reply_reader reader{reply_format()};
  std::vector<token_id> shown_tokens{};
  std::optional<grammar_matcher> grammar{};
  std::optional<thinking_budget> budget{};
  std::optional<forced_text> draft{};

  /// A drafter that is there already stays.
  template <class Device>
  void add_to(text_hooks<Device>& hooks, bool model_verifies_guesses) const {
    if (grammar && hooks.grammar) fail(failure_code::invalid_argument, "grammar: does not go with tools or a schema");
    if (grammar) hooks.grammar = grammar;
    if (budget) hooks.processor |= per_row(*budget);
    if (draft && !hooks.draft && model_verifies_guesses) hooks.draft = *draft;
    hooks.shown_tokens.insert(hooks.shown_tokens.end(), shown_tokens.begin(), shown_tokens.end());
  }
};

/// Threads may share one.
class reply_planner {
 public:
  /// `index` is that of the model's tokens.
  reply_planner(tokenizer words, std::optional<chat_template> chat, const token_index& index);

  /// Messages as OpenAI's API has them, checked and made ready for the template.
  [[nodiscard]] nlohmann::ordered_json converted(const nlohmann::ordered_json& messages) const;

  [[nodiscard]] std::vector<token_id> encode(const nlohmann::ordered_json& messages, const reply_options& options,
                                             chat_options chat) const;

  [[nodiscard]] reply_plan plan(std::span<const token_id> prompt, const reply_options& options) const;

  /// For a text that is no chat's reply, and so has no markers.
  [[nodiscard]] reply_plan plan_plain_text(const reply_options& options) const;

 private:
  [[nodiscard]] reply_plan plan_in(reply_format format, const reply_options& options, const token_index& index) const;
  [[nodiscard]] grammar_matcher matcher_for(const reply_format& format, const reply_options& options,
                                            const token_index& index) const;

  tokenizer words_;
  std::optional<chat_template> chat_;
  reply_format format_;
  bool template_writes_calls_;
  std::vector<token_id> markers_;
  token_index plain_index_;
  token_index index_;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<std::string, grammar_matcher>> recent_;  ///< Their masks serve later replies too.
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/reply/planner.ipp>
#endif
