#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gradus/pipeline/pipeline.hpp>
#include <gradus/pipeline/reply/tool_history.hpp>

namespace gradus {

/// One reply of a `tool_conversation`.
struct chat_reply : reply {
  gradus::finish_reason finish_reason = finish_reason::none;  ///< Why it ended.
  bool complete = true;  ///< False if it ended inside a call, or before it was all that the options demand.
  generation_statistics statistics{};  ///< Times and counts.
};

/// A `conversation` whose replies are split into reasoning, content and tool calls, and held to `reply_options`. Its
/// messages are those of OpenAI's API. If a call throws, the chat is as it was.
template <class Model = auto_model<>>
class tool_conversation {
 public:
  using hooks_type = typename pipeline<Model>::hooks_type;  ///< The hooks that its calls take.

  reply_options rules;                               ///< The tools and the schema. They may change between turns.
  std::function<void(const reply_part&)> on_part{};  ///< Streams each reply.

  /// An empty chat.
  /// \throws not_found if the pipeline has no tokenizer or no chat template.
  /// \throws invalid_argument if the options set `continue_final_message`.
  tool_conversation(pipeline<Model> speaker, reply_options given, conversation_options options = {})
      : rules(std::move(given)),
        pipeline_(std::move(speaker)),
        history_(std::make_shared<const detail::reply_planner>(pipeline_.tokenizer(), pipeline_.chat_template(),
                                                               pipeline_.matcher(grammar::regex(".")).index()),
                 std::move(options)) {}

  /// Adds the user's turn, and gives the reply. It also fails as `reply_preparer` and `pipeline::generate` do.
  /// \throws limit_exceeded if the last turn alone makes the prompt too long.
  chat_reply say(std::string text, const generation_options& options = {}, hooks_type hooks = {}) {
    return answer(json::array({{{"role", "user"}, {"content", std::move(text)}}}), options, std::move(hooks));
  }

  /// Answers the calls of the last reply, each with one text, and gives the next reply. It also fails as `say` does.
  /// \throws invalid_argument if there are no calls, or not one result for each.
  chat_reply give_results(const std::vector<std::string>& results, const generation_options& options = {},
                          hooks_type hooks = {}) {
    return answer(history_.messages_of_results(results), options, std::move(hooks));
  }

  /// Every message so far, with those that no longer fit the prompt.
  [[nodiscard]] const nlohmann::ordered_json& messages() const noexcept { return history_.messages(); }

  /// Goes on from a list of messages, in place of this chat's.
  /// \throws invalid_argument if they are malformed.
  void restore(nlohmann::ordered_json messages) { history_.restore(std::move(messages)); }

 private:
  using json = nlohmann::ordered_json;
  using device_type = typename pipeline<Model>::device_type;

  chat_reply answer(const json& added, const generation_options& options, hooks_type hooks) {
    const auto model = pipeline_.erased();
    const auto prompt = history_.prompt_with(added, rules, detail::context_limit(history_.options(), model, options));
    detail::reply_plan plan = history_.planner().plan(prompt.ids, rules);
    plan.add_to(hooks, model.traits.verifies_guesses);

    const auto pass_on = [&](const std::vector<reply_part>& parts) {
      if (on_part) std::ranges::for_each(parts, std::ref(on_part));
    };
    hooks.on_text = [&, own = hooks.on_text](const streamed_text& chunk) {
      if (own) own(chunk);
      if (chunk.sequence == 0) pass_on(plan.reader.push(chunk.text));
    };
    const text_result result = pipeline_.core_.complete(model, {prompt.ids}, options, hooks, &cache_);
    pass_on(plan.reader.finish());

    const completion text = result.first();
    chat_reply whole{plan.reader.so_far(), text.finish_reason, text.complete, result.statistics};
    // Half a call can be neither run nor shown to the model again.
    if (plan.reader.is_in_call() && !whole.tool_calls.empty() && !json::accept(whole.tool_calls.back().arguments))
      whole.tool_calls.pop_back();
    history_.append(added, whole, prompt.first_kept);
    return whole;
  }

  pipeline<Model> pipeline_;
  detail::tool_history history_;
  detail::prefix_cache<device_type> cache_{};
};

}  // namespace gradus
