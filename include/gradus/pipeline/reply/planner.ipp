#pragma once

#include <algorithm>
#include <cstddef>

#include <gradus/grammar/reply_grammar.hpp>
#include <gradus/pipeline/reply/planner.hpp>
#include <gradus/text/reply/messages.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION reply_planner::reply_planner(tokenizer words, std::optional<chat_template> chat,
                                               const token_index& index)
    : words_(std::move(words)),
      chat_(std::move(chat)),
      format_(chat_ ? reply_format::of(*chat_, words_) : reply_format()),
      template_writes_calls_(chat_ && writes_past_calls(*chat_)),
      markers_(format_.special_markers(words_.vocabulary())),
      plain_index_(index),
      index_(reply_index(format_, index)) {}

GRADUS_DEFINITION nlohmann::ordered_json reply_planner::converted(const nlohmann::ordered_json& messages) const {
  return message_converter(format_, template_writes_calls_)(messages);
}

GRADUS_DEFINITION std::vector<token_id> reply_planner::encode(const nlohmann::ordered_json& messages,
                                                              const reply_options& options, chat_options chat) const {
  if (!chat_) fail(failure_code::unsupported, "messages: the model has no chat template");
  if (chat.variables.contains("tools"))
    fail(failure_code::invalid_argument, "tools: give them as tools, and not among the template's variables");
  if (!callable_tools(options).empty() && (chat.variables.is_null() || chat.variables.is_object()))
    chat.variables["tools"] = options.tools;
  chat.plain_content = chat.plain_content.value_or(true);
  return chat_->encode(words_, converted(messages), chat);
}

GRADUS_DEFINITION reply_plan reply_planner::plan(std::span<const token_id> prompt, const reply_options& options) const {
  constexpr std::size_t ending = 32;  // Tokens enough for a marker that is spelt byte by byte, and blanks after it.
  reply_plan plan =
      plan_in(format_.after(words_.decode(prompt.last(std::min(prompt.size(), ending)))), options, index_);
  plan.shown_tokens = markers_;
  return plan;
}

GRADUS_DEFINITION reply_plan reply_planner::plan_plain_text(const reply_options& options) const {
  return plan_in({}, options, plain_index_);
}

GRADUS_DEFINITION reply_plan reply_planner::plan_in(reply_format format, const reply_options& options,
                                                    const token_index& index) const {
  const bool has_tools = !callable_tools(options).empty();
  if (!has_tools) format.call_open.clear();

  reply_plan plan{reply_reader(format, options)};
  if (has_tools || !options.json_schema.is_null()) plan.grammar = matcher_for(format, options, index);
  if (plan.grammar && options.drafts_forced_text) plan.draft.emplace(*plan.grammar, words_);
  if (options.thinking_budget) plan.budget.emplace(*options.thinking_budget, format, words_);
  return plan;
}

GRADUS_DEFINITION grammar_matcher reply_planner::matcher_for(const reply_format& format, const reply_options& options,
                                                             const token_index& index) const {
  constexpr std::size_t kept = 16;
  std::string key = concat(&index == &index_, format.reasoning_close, format.starts_in_reasoning,
                           static_cast<int>(options.tool_choice), options.parallel_tool_calls, options.tools.dump(),
                           options.json_schema.dump(), ' ', options.tool_name.value_or(""));
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(recent_, key, &decltype(recent_)::value_type::first);
      found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return found->second;
  }
  lock.unlock();
  grammar_matcher matcher(reply_grammar(format, options), index);
  lock.lock();
  recent_.emplace_front(std::move(key), matcher);
  if (recent_.size() > kept) recent_.pop_back();
  return matcher;
}

}  // namespace gradus::detail
