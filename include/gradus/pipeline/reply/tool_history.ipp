#pragma once

#include <algorithm>
#include <utility>

#include <gradus/pipeline/reply/tool_history.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION nlohmann::ordered_json message_of(const reply& answer) {
  nlohmann::ordered_json message{{"role", "assistant"}, {"content", answer.content}};
  if (answer.content.empty() && !answer.tool_calls.empty()) message["content"] = nullptr;
  if (!answer.reasoning.empty()) message["reasoning_content"] = answer.reasoning;
  for (const auto& [id, name, arguments] : answer.tool_calls) {
    message["tool_calls"].push_back(
        {{"id", id}, {"type", "function"}, {"function", {{"name", name}, {"arguments", arguments}}}});
  }
  return message;
}

GRADUS_DEFINITION tool_history::tool_history(std::shared_ptr<const reply_planner> planner, conversation_options options)
    : planner_(std::move(planner)), options_(std::move(options)) {
  if (options_.chat.continue_final_message)
    fail(failure_code::invalid_argument, "continue_final_message: a conversation answers each message");
}

GRADUS_DEFINITION tool_history::prompt tool_history::prompt_with(const json& added, const reply_options& rules,
                                                                 index_t limit) const {
  json all = messages_;
  all.insert(all.end(), added.begin(), added.end());
  const auto has_role = [](const char* role) { return [role](const json& each) { return each["role"] == role; }; };
  const auto after_system = std::find_if_not(all.cbegin(), all.cend(), has_role("system"));

  for (auto first = std::max(after_system, all.cbegin() + static_cast<std::ptrdiff_t>(first_kept_));;) {
    json shown(all.cbegin(), after_system);
    if (shown.empty() && options_.system) shown.push_back({{"role", "system"}, {"content", *options_.system}});
    shown.insert(shown.end(), first, all.cend());
    std::vector<token_id> ids = planner_->encode(shown, rules, options_.chat);
    if (std::ssize(ids) <= limit) return {std::move(ids), static_cast<std::size_t>(first - all.cbegin())};
    first = std::find_if(first + 1, all.cend(), has_role("user"));
    if (first == all.cend()) {
      fail(failure_code::limit_exceeded, "max_context_length: the last turn alone makes a prompt of ", ids.size(),
           " tokens, which is more than ", limit);
    }
  }
}

GRADUS_DEFINITION tool_history::json tool_history::messages_of_results(std::span<const std::string> results) const {
  const json calls = messages_.empty() ? json() : messages_.back().value("tool_calls", json());
  if (calls.empty() || calls.size() != results.size()) {
    fail(failure_code::invalid_argument, "give_results: there are ", results.size(), " results for the last reply's ",
         calls.size(), " calls");
  }
  json added = json::array();
  for (const json& call : calls) {
    added.push_back({{"role", "tool"},
                     {"tool_call_id", call.value("id", json())},
                     {"name", call["function"]["name"]},
                     {"content", results[added.size()]}});
  }
  return added;
}

GRADUS_DEFINITION void tool_history::append(const json& added, reply& answer, std::size_t first_kept) {
  // Each call gets a message of its own, so these numbers never recur. Mistral's templates need nine characters.
  for (std::size_t number = messages_.size() + added.size(); tool_call & call : answer.tool_calls)
    call.id = concat("call", concat(100'000 + number++ % 100'000).substr(1));
  json all = messages_;
  all.insert(all.end(), added.begin(), added.end());
  all.push_back(message_of(answer));
  messages_ = std::move(all);
  first_kept_ = first_kept;
}

GRADUS_DEFINITION void tool_history::restore(json messages) {
  if (!messages.is_array() || !messages.empty()) static_cast<void>(planner_->converted(messages));
  messages_ = std::move(messages);
  first_kept_ = 0;
}

}  // namespace gradus::detail
