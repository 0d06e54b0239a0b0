#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <gradus/pipeline/chat_history.hpp>
#include <gradus/pipeline/pipeline.hpp>

namespace gradus {

/// A chat with one model. Each turn reads only the tokens that the cache does not hold yet. When the prompt would be
/// too long, the oldest turns are left out of it, whole, with room to spare; the system message never is.
template <class Model = auto_model<>>
class conversation {
 public:
  /// An empty chat.
  /// \throws not_found if the model has no chat template.
  explicit conversation(pipeline<Model> speaker, conversation_options options = {})
      : pipeline_(std::move(speaker)), history_{std::move(options)} {
    static_cast<void>(pipeline_.chat_template());
  }

  /// Adds the user's turn and the model's first sequence to the chat. If it throws, the chat is as it was. It also
  /// fails as `pipeline::encode_chat` and `pipeline::generate` do.
  /// \throws limit_exceeded if the message alone makes the prompt too long.
  /// \throws invalid_argument if the chat's options set `continue_final_message`.
  text_result say(std::string text, const generation_options& options = {},
                  typename pipeline<Model>::hooks_type hooks = {}) {
    return history_.say(pipeline_.core_, pipeline_.erased(), std::move(text), options, hooks);
  }

  /// Every turn so far, with those that no longer fit the prompt.
  [[nodiscard]] const std::vector<chat_message>& messages() const noexcept { return history_.messages; }

  /// How many exchanges, each a question and its answer, are left out of the prompt.
  [[nodiscard]] index_t dropped_turns() const noexcept { return static_cast<index_t>(history_.first_kept / 2); }

  /// Leaves one more exchange out of the prompt.
  void drop_oldest_turn() noexcept {
    history_.first_kept = std::min(history_.first_kept + 2, history_.messages.size());
  }

  /// Goes on from earlier `messages()`, in place of this chat's: questions and their answers, in turn.
  /// \throws invalid_argument if their number is odd.
  void restore(std::vector<chat_message> messages) {
    detail::valid("restore: messages", messages.size(), messages.size() % 2 == 0, "an even number");
    history_.messages = std::move(messages);
    history_.first_kept = 0;
  }

  /// Forgets every turn. The system message stays.
  void clear() noexcept {
    history_.messages.clear();
    history_.first_kept = 0;
  }

 private:
  pipeline<Model> pipeline_;
  detail::chat_history<detail::device_of_model<Model>> history_;
};

}  // namespace gradus
