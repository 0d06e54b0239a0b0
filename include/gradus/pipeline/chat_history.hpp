#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/pipeline/core.hpp>

namespace gradus {

/// How a `conversation` makes its prompts.
struct conversation_options {
  std::optional<std::string> system{};  ///< The system message. If there is none, the template may supply its own.

  /// The most tokens in a prompt. By default, the model's positions less the room for a reply, up to half of them.
  std::optional<index_t> max_context_length{};
  chat_options chat{};  ///< For the chat template.
};

namespace detail {

template <class Device>
index_t context_limit(const conversation_options& options, const erased_model<Device>& model,
                      const generation_options& asked) {
  if (options.max_context_length) return *options.max_context_length;
  const index_t positions = model.traits.position_limit.value_or(no_limit);
  const length_limit reply = limit_of(laid_over(asked, model.default_options()));
  return reply.includes_prompt ? std::min(positions, reply.count - 1)
                               : positions - std::clamp<index_t>(reply.count, 0, positions / 2);
}

/// All of a `conversation` that does not depend on its model's type.
template <class Device>
class chat_history {
 public:
  conversation_options options;
  std::vector<chat_message> messages{};
  std::size_t first_kept = 0;  ///< The messages before it are left out of the prompt.
  prefix_cache<Device> cache{};

  text_result say(const pipeline_core<Device>& speaker, const erased_model<Device>& model, std::string text,
                  const generation_options& asked, const text_hooks<Device>& hooks);

 private:
  [[nodiscard]] std::vector<token_id> encode(const pipeline_core<Device>& speaker, std::size_t first,
                                             const chat_message& question) const;
};

template <class Device>
text_result chat_history<Device>::say(const pipeline_core<Device>& speaker, const erased_model<Device>& model,
                                      std::string text, const generation_options& asked,
                                      const text_hooks<Device>& hooks) {
  if (options.chat.continue_final_message) {
    fail(failure_code::invalid_argument,
         "continue_final_message: a conversation answers each message; use encode_chat");
  }
  const chat_message question{"user", std::move(text)};
  const index_t limit = context_limit(options, model, asked);
  std::size_t first = first_kept;
  std::vector<token_id> prompt = encode(speaker, first, question);
  while (std::ssize(prompt) > limit && first < messages.size()) prompt = encode(speaker, first += 2, question);
  if (std::ssize(prompt) > limit) {
    fail(failure_code::limit_exceeded, "max_context_length: the message alone makes a prompt of ", prompt.size(),
         " tokens, which is more than ", limit);
  }
  // A new start makes the cache useless. Almost half of the other turns go too, so that the next ones can reuse it.
  if (const std::size_t turns = (messages.size() - first) / 2; first > first_kept && turns > 2) {
    prompt = encode(speaker, first += 2 * ((turns - 1) / 2), question);
  }
  text_result result = speaker.complete(model, {prompt}, asked, hooks, &cache);
  messages.insert(messages.end(), {question, {"assistant", result.first().text}});
  first_kept = first;
  return result;
}

template <class Device>
std::vector<token_id> chat_history<Device>::encode(const pipeline_core<Device>& speaker, std::size_t first,
                                                   const chat_message& question) const {
  std::vector<chat_message> shown;
  if (options.system) shown.push_back({"system", *options.system});
  shown.insert(shown.end(), messages.begin() + static_cast<std::ptrdiff_t>(first), messages.end());
  shown.push_back(question);
  return speaker.encode_chat(shown, options.chat);
}

GRADUS_COMPILED_CLASS(chat_history)

}  // namespace detail

}  // namespace gradus
