#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/text/tokenizer.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {
namespace detail::chatting {
struct chat_programs;
}

/// One turn of a chat.
struct chat_message {
  std::string role;     ///< Such as `system`, `user` or `assistant`.
  std::string content;  ///< Its text.
};

/// How a chat template renders a prompt.
struct chat_options {
  bool add_generation_prompt = true;   ///< Whether the prompt ends with the start of the assistant's turn.
  nlohmann::ordered_json variables{};  ///< An object: `tools`, `enable_thinking`, `date_string` and the like.

  /// The prompt ends inside the last message, for the model to go on with it. There is then no generation prompt.
  bool continue_final_message = false;

  /// In the ids, a control token that a message or a variable spells is ordinary text. The template's own stay tokens.
  /// If it is not set, a `tool_conversation` and a `reply_preparer` take it as true, and everything else as false.
  std::optional<bool> plain_content{};
};

/// Turns a conversation into the prompt that a model was trained on, by the model's own Jinja template. It renders as
/// transformers' `apply_chat_template` does, byte for byte, or fails. It is immutable: copies are cheap, and threads
/// may share one.
class chat_template {
 public:
  /// Parses a template's source. `variables` is an object that every rendering sees, such as `{{"bos_token", "<s>"}}`.
  /// \throws bad_format if it has a syntax error.
  /// \throws unsupported if it uses a part of Jinja that gradus lacks.
  /// \throws limit_exceeded if it is too long, or nested too deeply.
  explicit chat_template(std::string_view source, nlohmann::ordered_json variables = {});

  /// The template of a checkpoint with its special tokens, or nothing if it has no template. It also fails as the
  /// constructor does.
  /// \throws not_found if there is no such folder.
  /// \throws bad_format if a file is damaged.
  static std::optional<chat_template> load(const std::filesystem::path& folder);

  /// The prompt as text.
  /// \throws invalid_argument if the messages or variables are malformed, or the template refuses them.
  /// \throws unsupported if the template reaches a part of Jinja that gradus lacks.
  /// \throws limit_exceeded if it takes too many steps, or its text grows too long.
  [[nodiscard]] std::string render(std::span<const chat_message> messages, const chat_options& options = {}) const;

  /// The same for messages with more than a role and a text, such as tool calls. It is a template so that a braced
  /// list, which JSON would read in a way of its own, does not convert.
  template <std::same_as<nlohmann::ordered_json> Json>
  [[nodiscard]] std::string render(const Json& messages, const chat_options& options = {}) const {
    return render_json(messages, options);
  }

  /// The prompt's ids. The template writes its own special tokens, so `words` adds none. It also fails as `render` and
  /// `tokenizer::encode` do.
  /// \throws unsupported if `plain_content` is true, and the tokenizer cannot spell a control token as plain text.
  [[nodiscard]] std::vector<token_id> encode(const tokenizer& words, std::span<const chat_message> messages,
                                             const chat_options& options = {}) const;

  /// The same for messages with more than a role and a text.
  template <std::same_as<nlohmann::ordered_json> Json>
  [[nodiscard]] std::vector<token_id> encode(const tokenizer& words, const Json& messages,
                                             const chat_options& options = {}) const {
    return encode_json(words, messages, options);
  }

 private:
  using json = nlohmann::ordered_json;
  using programs = detail::chatting::chat_programs;

  explicit chat_template(std::shared_ptr<const programs> parsed);

  static json json_of(std::span<const chat_message> messages);
  [[nodiscard]] std::string render_json(const json& messages, const chat_options& options) const;
  [[nodiscard]] std::vector<token_id> encode_json(const tokenizer& words, const json& messages,
                                                  const chat_options& options) const;

  std::shared_ptr<const programs> programs_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/text/chat_template.ipp>
#endif
