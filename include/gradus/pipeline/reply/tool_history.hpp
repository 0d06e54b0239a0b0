#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <gradus/pipeline/chat_history.hpp>
#include <gradus/pipeline/reply/planner.hpp>

namespace gradus::detail {

/// The messages of a `tool_conversation`. A turn is a user's message and all that follows it up to the next one.
class tool_history {
 public:
  using json = nlohmann::ordered_json;

  tool_history(std::shared_ptr<const reply_planner> planner, conversation_options options);

  struct prompt {
    std::vector<token_id> ids;
    std::size_t first_kept;
  };

  /// Leaves out the oldest turns until the prompt has at most `limit` tokens.
  [[nodiscard]] prompt prompt_with(const json& added, const reply_options& rules, index_t limit) const;

  /// The messages that answer the calls of the last reply.
  [[nodiscard]] json messages_of_results(std::span<const std::string> results) const;

  /// Gives the reply's calls their ids.
  void append(const json& added, reply& answer, std::size_t first_kept);

  void restore(json messages);

  [[nodiscard]] const json& messages() const noexcept { return messages_; }
  [[nodiscard]] const conversation_options& options() const noexcept { return options_; }
  [[nodiscard]] const reply_planner& planner() const noexcept { return *planner_; }

 private:
  std::shared_ptr<const reply_planner> planner_;
  conversation_options options_;
  json messages_ = json::array();
  std::size_t first_kept_ = 0;
};

/// A reply as a message of OpenAI's API.
nlohmann::ordered_json message_of(const reply& answer);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/reply/tool_history.ipp>
#endif
