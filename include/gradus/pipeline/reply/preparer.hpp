#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/pipeline/pipeline.hpp>
#include <gradus/pipeline/reply/planner.hpp>

namespace gradus {

/// What a `tool_conversation` does before each reply, for a caller that keeps the messages itself or runs them on a
/// backend. It is cheap to copy and shareable between threads. Keep it: it caches the masks of recent tools.
class reply_preparer {
 public:
  template <class Model>
  explicit reply_preparer(const pipeline<Model>& speaker)
      : planner_(std::make_shared<const detail::reply_planner>(speaker.tokenizer(), speaker.chat_template(),
                                                               speaker.matcher(grammar::regex(".")).index())),
        model_verifies_guesses_(verifying_model<Model, typename pipeline<Model>::device_type>) {}

  /// The prompt for messages in the form of OpenAI's API. It shows the tools of `rules`.
  [[nodiscard]] std::vector<token_id> encode(const nlohmann::ordered_json& messages, const reply_options& rules,
                                             chat_options chat = {.plain_content = true}) const {
    return planner_->encode(messages, rules, std::move(chat));
  }

  /// Adds to `hooks` what holds the reply to `prompt` to the rules, and gives a reader for that reply's text.
  template <class Device>
  [[nodiscard]] reply_reader prepare(std::span<const token_id> prompt, const reply_options& rules,
                                     text_hooks<Device>& hooks) const {
    detail::reply_plan plan = planner_->plan(prompt, rules);
    plan.add_to(hooks, model_verifies_guesses_);
    return std::move(plan.reader);
  }

 private:
  std::shared_ptr<const detail::reply_planner> planner_;
  bool model_verifies_guesses_;
};

}  // namespace gradus
