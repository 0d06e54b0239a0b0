#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/pipeline/pipeline.hpp>
#include <gradus/pipeline/reply/planner.hpp>

namespace gradus {

/// Prepares the prompt and the hooks for one reply, as a `tool_conversation` does. It is for a caller that keeps the
/// messages itself or runs them on a backend. It is cheap to copy and shareable between threads. Keep it: it caches the
/// masks of recent tools.
class reply_preparer {
 public:
  /// For the model of a pipeline.
  /// \throws not_found if that has no tokenizer or no chat template.
  template <class Model>
  explicit reply_preparer(const pipeline<Model>& speaker)
      : planner_(std::make_shared<const detail::reply_planner>(speaker.tokenizer(), speaker.chat_template(),
                                                               speaker.matcher(grammar::regex(".")).index())),
        model_verifies_guesses_(verifying_model<Model, typename pipeline<Model>::device_type>) {}

  /// The prompt for messages in the form of OpenAI's API. It shows the tools of `rules`. It also fails as
  /// `chat_template::encode` does.
  /// \throws invalid_argument if the messages or the tools are malformed, or the template's variables have tools too.
  [[nodiscard]] std::vector<token_id> encode(const nlohmann::ordered_json& messages, const reply_options& rules,
                                             chat_options chat = {}) const {
    return planner_->encode(messages, rules, std::move(chat));
  }

  /// Adds to `hooks` what holds the reply to `prompt` to the rules, and gives a reader for that reply's text. It also
  /// fails as `reply_grammar` does.
  /// \throws invalid_argument if the rules need a grammar, and `hooks` has one already.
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
