#pragma once

// POST /v1/completions

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/server/api/generation.hpp>
#include <gradus/text/basics/utf8.hpp>

namespace gradus::detail::api {

inline constexpr generation_call::route completion_route{"cmpl-", "text_completion", "text_completion", 16};

struct given_prompt {
  std::string text;
  std::vector<token_id> ids;
};

/// A prompt is a string or a list of ids, and there may be a list of prompts.
inline std::vector<given_prompt> take_prompts(fields& body, const context& shared) {
  json given = body.take("prompt");
  if (!given.is_array() || given.empty() || given[0].is_number()) given = json::array({std::move(given)});
  if (std::ssize(given) > shared.options.max_choices)
    reject("prompt", given.size(), " prompts are more than max_choices, which is ", shared.options.max_choices);
  if (const index_t room = shared.options.backend.max_queued; std::ssize(given) > room)
    reject("prompt", given.size(), " prompts are more than max_queued, which is ", room);
  const tokenizer& words = shared.model.facts.words;
  std::vector<given_prompt> prompts;
  for (const json& each : given) {
    if (!each.is_string() && !each.is_array()) reject("prompt", "must be a string, a list of ids, or a list of either");
    std::vector<token_id> ids = each.is_string() ? words.encode(each.get_ref<const std::string&>())
                                                 : token_ids_in(each, "prompt", words.vocabulary());
    check_prompt_length(ids, "prompt", shared.model.facts.traits);
    prompts.push_back({each.is_string() ? each.get<std::string>() : words.decode(ids), std::move(ids)});
  }
  return prompts;
}

/// Writes one choice.
class text_choice {
 public:
  text_choice(generation_call& call, index_t index, const vocabulary& pieces, bool has_logprobs)
      : call_(call), index_(index), pieces_(pieces), has_logprobs_(has_logprobs) {}

  /// `scored` has all of the prompt's tokens but the first, before which there is nothing.
  void echo(const given_prompt& prompt, const generated_sequence& scored) {
    text_ = prompt.text;
    if (!has_logprobs_) return;
    add_entry(prompt.ids[0], nullptr, nullptr);
    for (std::size_t i = 0; i < scored.ids.size(); ++i) {
      add({scored.ids[i], scored.logprobs[i]},
          scored.top_logprobs.empty() ? std::span<const token_logprob>() : scored.top_logprobs[i]);
    }
  }

  void add(token_logprob token, std::span<const token_logprob> best) {
    if (!has_logprobs_) return;
    json alternatives = json::object();
    for (const auto [id, logprob] : best) alternatives.emplace(spelling_of(id), finite_logprob(logprob));
    alternatives.emplace(spelling_of(token.id), finite_logprob(token.logprob));
    add_entry(token.id, finite_logprob(token.logprob), std::move(alternatives));
  }

  void add(std::string_view text) {
    text_ += text;
    if (call_.streams()) send(nullptr);
  }

  void finish(finish_reason reason) { send(name_of(reason)); }

 private:
  /// Tokens that are parts of characters must not share a key.
  [[nodiscard]] std::string spelling_of(token_id id) const {
    constexpr std::string_view hex = "0123456789abcdef";
    if (tokenizing::is_valid_utf8(pieces_[id])) return std::string(pieces_[id]);
    std::string text = "bytes:";
    for (const unsigned char byte : pieces_[id]) text += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
    return text;
  }

  void add_entry(token_id id, json logprob, json alternatives) {
    tokens_.push_back(spelling_of(id));
    logprobs_.push_back(std::move(logprob));
    alternatives_.push_back(std::move(alternatives));
    offsets_.push_back(characters_);
    characters_ +=
        std::ranges::count_if(pieces_[id], [](unsigned char byte) { return !tokenizing::is_continuation(byte); });
  }

  void send(json reason) {
    const auto taken = [](json& list) { return std::exchange(list, json::array()); };
    json logprobs{{"tokens", taken(tokens_)},
                  {"token_logprobs", taken(logprobs_)},
                  {"top_logprobs", taken(alternatives_)},
                  {"text_offset", taken(offsets_)}};
    call_.add_choice({{"index", index_},
                      {"text", std::exchange(text_, {})},
                      {"logprobs", has_logprobs_ ? std::move(logprobs) : json()},
                      {"finish_reason", std::move(reason)}});
  }

  generation_call& call_;
  index_t index_;
  const vocabulary& pieces_;
  bool has_logprobs_;
  index_t characters_ = 0;

  // What was not sent yet.
  std::string text_;
  json tokens_ = json::array();
  json logprobs_ = json::array();
  json alternatives_ = json::array();
  json offsets_ = json::array();
};

/// Each prompt's own log-probabilities. Nothing that a model's options would do to a row may end it early.
inline std::vector<generated_sequence> score_all(const context& shared, const std::vector<given_prompt>& prompts,
                                                 const generation_options& asked, const std::stop_token& cancel) {
  if (shared.model.facts.traits.has_encoder) reject("echo", "a model with an encoder gives no logprobs for its prompt");
  generation_options options{.max_time = std::numeric_limits<double>::infinity(),
                             .stop_strings = std::vector<std::string>(),
                             .ignore_eos_token = true,
                             .do_sample = false,
                             .num_beams = 1,
                             .num_return_sequences = 1,
                             .penalty_alpha = 0,
                             .top_logprobs = asked.top_logprobs,
                             .kv_cache_fp8 = asked.kv_cache_fp8,
                             .kv_cache_f16 = asked.kv_cache_f16};
  std::vector<std::optional<ticket>> pending;
  for (const given_prompt& prompt : prompts) {
    options.max_new_tokens = std::ssize(prompt.ids) - 1;
    pending.push_back(prompt.ids.size() > 1 ? std::optional(shared.model.dictate(prompt.ids, options, cancel))
                                            : std::nullopt);
  }
  std::vector<generated_sequence> scored(prompts.size());
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    if (!pending[i]) continue;
    result<generation_result> answer = pending[i]->wait();
    if (!answer) throw failure(answer.error());
    scored[i] = std::move(answer->sequences[0][0]);
  }
  return scored;
}

inline void complete_text(const context& shared, fields body, exchange& reply) {
  const std::vector<given_prompt> prompts = take_prompts(body, shared);
  const bool echoes = body.flag("echo").value_or(false);
  const auto alternatives = body.integer("logprobs", 0, max_top_logprobs);
  const auto limit = body.integer("max_tokens", echoes ? 0 : 1);
  body.integer("best_of", 1, 1);
  const reply_plan plan = shared.planner.plan_plain_text(
      {.json_schema = take_schema(body), .drafts_forced_text = shared.options.drafts_forced_text});
  generation_call call(shared, reply, completion_route, std::move(body), std::ssize(prompts),
                       limit == 0 ? std::nullopt : limit);
  call.options.top_logprobs = alternatives.value_or(0);

  const auto scored = echoes && alternatives ? score_all(shared, prompts, call.options, reply.cancellation())
                                             : std::vector<generated_sequence>(prompts.size());
  std::vector<text_choice> choices;
  for (index_t i = 0; i < std::ssize(prompts) * call.copies; ++i) {
    choices.emplace_back(call, i, shared.model.facts.words.vocabulary(), alternatives.has_value());
    if (echoes) choices.back().echo(prompts[i / call.copies], scored[i / call.copies]);
  }
  if (limit == 0) {
    for (const given_prompt& prompt : prompts) call.count({.tokens_in = std::ssize(prompt.ids)});
    for (text_choice& choice : choices) choice.finish(finish_reason::length);
    return call.finish();
  }

  // A ticket calls its listeners only while it is waited for, so they all can follow `first`.
  index_t first = 0;
  const request_listeners with{[&](const streamed_token& token) {
                                 reply.note_token();
                                 choices.at(first + token.sequence).add({token.id, token.logprob}, token.top_logprobs);
                               },
                               [&](const streamed_text& chunk) { choices.at(first + chunk.sequence).add(chunk.text); },
                               reply.cancellation()};
  std::vector<text_ticket<ticket>> pending;
  pending.reserve(prompts.size());
  for (const given_prompt& prompt : prompts)
    pending.push_back(shared.model.submit(prompt.ids, call.options, plan, with));
  for (text_ticket<ticket>& each : pending) {
    const text_result result = std::move(each).get();
    for (index_t i = 0; const completion& end : result.sequences[0]) choices.at(first + i++).finish(end.finish_reason);
    call.count(result.statistics);
    first += call.copies;
  }
  call.finish();
}

}  // namespace gradus::detail::api
