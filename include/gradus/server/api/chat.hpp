#pragma once

// POST /v1/chat/completions

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/pipeline/reply/tool_history.hpp>
#include <gradus/server/api/generation.hpp>

namespace gradus::detail::api {

inline constexpr generation_call::route chat_route{"chatcmpl-", "chat.completion", "chat.completion.chunk", 2048};

/// Writes one choice. A whole one and a streamed one come from the same reader, so they cannot differ.
class chat_choice {
 public:
  chat_choice(generation_call& call, index_t index, const reply_plan& plan, const vocabulary& pieces, bool has_logprobs)
      : call_(call), index_(index), plan_(plan), pieces_(pieces), reader_(plan.reader), has_logprobs_(has_logprobs) {}

  [[nodiscard]] index_t reasoning_tokens() const noexcept { return reasoning_tokens_; }

  void add(const streamed_token& token) {
    reasoning_tokens_ += reader_.is_in_reasoning() ? 1 : 0;
    if (!has_logprobs_ || (pieces_.is_special(token.id) && std::ranges::count(plan_.shown_tokens, token.id) == 0))
      return;
    json entry = entry_of({token.id, token.logprob});
    json& best = entry["top_logprobs"] = json::array();
    for (const token_logprob& other : token.top_logprobs) best.push_back(entry_of(other));
    logprobs_.push_back(std::move(entry));
  }

  void add(std::string_view text) { pass_on(reader_.push(text)); }

  void finish(const completion& end) {
    pass_on(reader_.finish());
    reply whole = reader_.so_far();
    const char* reason = reader_.is_in_call() ? "length" : name_of(end.finish_reason);
    if (!whole.tool_calls.empty() && reason == stop) reason = "tool_calls";
    const bool has_only_reasoning = whole.content.empty() && whole.tool_calls.empty() && has_begun_;
    if (call_.streams()) return send_delta(has_only_reasoning ? json{{"content", ""}} : json::object(), reason);

    for (std::size_t i = 0; i < ids_.size(); ++i) whole.tool_calls[i].id = ids_[i];
    json message = message_of(whole);
    if (!whole.reasoning.empty()) message["reasoning"] = whole.reasoning;
    send("message", std::move(message), reason);
  }

 private:
  static constexpr std::string_view stop = "stop";

  [[nodiscard]] json entry_of(token_logprob token) const {
    const std::string_view piece = pieces_[token.id];
    return {{"token", piece},
            {"logprob", finite_logprob(token.logprob)},
            {"bytes", std::vector<unsigned char>(piece.begin(), piece.end())}};
  }

  void pass_on(const std::vector<reply_part>& parts) {
    for (const reply_part& part : parts) {
      if (part.kind == reply_part_kind::call) ids_.push_back(random_id(9));  // As Mistral's templates demand.
      if (call_.streams()) send_delta(delta_of(part), nullptr);
    }
  }

  /// Clients are split on what the reasoning is called, so it has both names.
  [[nodiscard]] json delta_of(const reply_part& part) const {
    if (part.kind == reply_part_kind::content) return {{"content", part.text}};
    if (part.kind == reply_part_kind::reasoning) return {{"reasoning_content", part.text}, {"reasoning", part.text}};
    json call{{"index", ids_.size() - 1}, {"function", {{"arguments", part.text}}}};
    if (part.kind == reply_part_kind::call)
      call.update({{"id", ids_.back()}, {"type", "function"}, {"function", {{"name", part.text}, {"arguments", ""}}}});
    return {{"tool_calls", json::array({std::move(call)})}};
  }

  void send_delta(json delta, json reason) {
    if (!std::exchange(has_begun_, true)) {
      const bool is_text = delta.empty() || delta.contains("content");
      call_.add_choice({{"index", index_},
                        {"delta", {{"role", "assistant"}, {"content", is_text ? json("") : json()}}},
                        {"logprobs", nullptr},
                        {"finish_reason", nullptr}});
    }
    send("delta", std::move(delta), std::move(reason));
  }

  void send(const char* key, json value, json reason) {
    json logprobs = has_logprobs_ ? json{{"content", std::exchange(logprobs_, json::array())}} : json();
    call_.add_choice({{"index", index_},
                      {key, std::move(value)},
                      {"logprobs", std::move(logprobs)},
                      {"finish_reason", std::move(reason)}});
  }

  generation_call& call_;
  index_t index_;
  const reply_plan& plan_;
  const vocabulary& pieces_;
  reply_reader reader_;
  bool has_logprobs_;
  json logprobs_ = json::array();  ///< Those that were not sent yet.
  std::vector<std::string> ids_;
  index_t reasoning_tokens_ = 0;
  bool has_begun_ = false;
};

inline chat_options take_chat_options(fields& body, const server_options& options) {
  chat_options chat{.add_generation_prompt = body.flag("add_generation_prompt").value_or(true),
                    .variables = body.object("chat_template_kwargs").rest(),
                    .continue_final_message = body.flag("continue_final_message").value_or(false),
                    .plain_content = options.plain_content};
  if (const auto effort = body.text("reasoning_effort")) {
    chat.variables.emplace("reasoning_effort", *effort);
    chat.variables.emplace("enable_thinking", *effort != "none");
  }
  return chat;
}

inline void complete_chat(const context& shared, fields body, exchange& reply) {
  const json messages = body.take("messages");
  const chat_options chat = take_chat_options(body, shared.options);
  reply_options rules = take_reply_options(body);
  rules.drafts_forced_text = shared.options.drafts_forced_text;
  const bool has_logprobs = body.flag("logprobs").value_or(false);
  const index_t alternatives = body.integer("top_logprobs", 0, max_top_logprobs).value_or(0);
  if (alternatives > 0 && !has_logprobs) reject("top_logprobs", "has no effect without logprobs");
  const auto older_limit = body.integer("max_tokens", 1);
  const auto limit = body.integer("max_completion_tokens", 1);

  generation_call call(shared, reply, chat_route, std::move(body), 1, limit ? limit : older_limit);
  call.options.top_logprobs = alternatives;
  const std::vector<token_id> prompt = shared.planner.encode(messages, rules, chat);
  check_prompt_length(prompt, "messages", shared.model.facts.traits);
  const reply_plan plan = shared.planner.plan(prompt, rules);

  std::vector<chat_choice> choices;
  choices.reserve(static_cast<std::size_t>(call.copies));
  for (index_t i = 0; i < call.copies; ++i)
    choices.emplace_back(call, i, plan, shared.model.facts.words.vocabulary(), has_logprobs);
  const request_listeners with{[&](const streamed_token& token) {
                                 reply.note_token();
                                 choices.at(token.sequence).add(token);
                               },
                               [&](const streamed_text& chunk) { choices.at(chunk.sequence).add(chunk.text); },
                               reply.cancellation()};
  const text_result result = shared.model.submit(prompt, call.options, plan, with).get();

  index_t reasoning_tokens = 0;
  for (std::size_t i = 0; i < result.sequences[0].size(); ++i) {
    choices.at(i).finish(result.sequences[0][i]);
    reasoning_tokens += choices[i].reasoning_tokens();
  }
  call.count(result.statistics);
  call.finish(reasoning_tokens);
}

}  // namespace gradus::detail::api
