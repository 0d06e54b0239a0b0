#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar.hpp>
#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/pipeline/core.hpp>
#include <gradus/pipeline/folders.hpp>
#include <gradus/pipeline/text_ticket.hpp>

namespace gradus {

/// Text in, text out: a model with its tokenizer and chat template. It is cheap to copy and shareable between threads.
template <class Model = auto_model<>>
class pipeline {
 public:
  using device_type = detail::device_of_model<Model>;  ///< Where the model runs.
  using hooks_type = text_hooks<device_type>;          ///< The hooks that its calls take.

  /// From a folder, or a name on the Hugging Face Hub. A folder with no tokenizer works with token ids. An adapter
  /// stands for its base model, with it merged in. It fails as `hub::resolve`, `tokenizer::load` and the model's `load`
  /// do.
  /// \throws not_found if there is no such folder or model.
  /// \throws network if the Hub cannot be reached, and the cache lacks the model.
  /// \throws access_denied if the model is gated, or the Hub refuses the token.
  /// \throws unsupported if it needs something that gradus lacks.
  explicit pipeline(const std::filesystem::path& name_or_folder, const load_options& loading = {},
                    const hub::options& fetching = {})
      : pipeline(from_folder{}, detail::fetch_model(name_or_folder, loading, fetching)) {}

  /// From parts that were loaded elsewhere. `read_template` is called when the chat template is first needed.
  pipeline(Model model, std::optional<gradus::tokenizer> tokenizer,
           std::function<std::optional<gradus::chat_template>()> read_template = {})
      : model_(std::move(model)), core_(std::move(tokenizer), std::move(read_template)) {}

  /// The model.
  [[nodiscard]] const Model& model() const noexcept { return model_; }

  /// The model's sizes.
  [[nodiscard]] decltype(auto) config() const noexcept(noexcept(model().config())) { return model_.config(); }

  /// Where its tokenizer and chat template are read from. A pipeline that was made of parts has none.
  [[nodiscard]] const std::optional<std::filesystem::path>& text_folder() const noexcept { return core_.folder(); }

  /// Whether it can work with text, and not only with token ids.
  [[nodiscard]] bool has_tokenizer() const noexcept { return core_.has_tokenizer(); }

  /// The tokenizer.
  /// \throws not_found if there is none.
  [[nodiscard]] const gradus::tokenizer& tokenizer() const { return core_.tokenizer(); }

  /// The text that follows a prompt. It also fails as `generate` does.
  /// \throws limit_exceeded if a limit ended the text before it was a whole text of its grammar.
  /// \throws cancelled if `hooks.cancel` did.
  std::string operator()(std::string_view prompt, const generation_options& options = {}, hooks_type hooks = {}) const {
    return core_.whole_text(erased(), prompt, options, hooks);
  }

  /// Generates text for a batch of prompts. Each gets what it would get alone. It also fails as `tokenizer::encode` and
  /// `gradus::generate` do.
  /// \throws not_found if there is no tokenizer.
  /// \throws invalid_argument if an option cannot be used with a grammar.
  text_result generate(const std::vector<std::string>& prompts, const generation_options& options = {},
                       hooks_type hooks = {}) const {
    return core_.complete(erased(), core_.encode(prompts), options, hooks);
  }

  /// The same from token ids, which needs no tokenizer.
  text_result generate_from_ids(const std::vector<std::vector<token_id>>& prompts,
                                const generation_options& options = {}, hooks_type hooks = {}) const {
    return core_.complete(erased(), prompts, options, hooks);
  }

  /// Queues a prompt on a backend of <gradus/serving.hpp> that was made from `model()`. It gives a `text_ticket`.
  template <class Backend>
  auto submit(const Backend& backend, const std::vector<token_id>& prompt, const generation_options& options = {},
              const hooks_type& hooks = {}) const {
    const generation_options asked = core_.options_for(erased(), options, hooks);
    auto tokens = backend.submit(prompt, asked, core_.steps_from(erased(), asked, hooks));
    return detail::access::make<text_ticket<decltype(tokens)>>(std::move(tokens),
                                                               core_.writer_for(erased(), {prompt}, asked, hooks));
  }

  /// The token that follows `ids`. The pipeline keeps the cache of the last such call, so a loop that appends each
  /// token reads each once. Every call is a new prompt, as far as lengths and penalties go. It also fails as
  /// `gradus::generate` does.
  /// \throws unsupported if the model has an encoder.
  [[nodiscard]] token_id generate_next_token(const std::vector<token_id>& ids, generation_options options = {}) const {
    return core_.next_token(erased(), ids, std::move(options));
  }

  /// The model's own template. It is read at the first call. It also fails as `chat_template::load` does.
  /// \throws not_found if the model has none.
  [[nodiscard]] const gradus::chat_template& chat_template() const { return core_.chat_template(); }

  /// The prompt for a chat's next turn. The template writes its own special tokens, so the tokenizer adds none. It also
  /// fails as `chat_template::encode` does.
  /// \throws not_found if there is no tokenizer or no template.
  [[nodiscard]] std::vector<token_id> encode_chat(std::span<const chat_message> messages,
                                                  const chat_options& options = {}) const {
    return core_.encode_chat(messages, options);
  }

  /// The same for messages with more than a role and a text, as `chat_template::render` takes them.
  template <std::same_as<nlohmann::ordered_json> Json>
  [[nodiscard]] std::vector<token_id> encode_chat(const Json& messages, const chat_options& options = {}) const {
    return core_.encode_chat(messages, options);
  }

  /// The same for turns that alternate from the user's to the user's, cut to its last `max_context_length` tokens.
  /// \throws invalid_argument if the number of turns is even, or `max_context_length` is not positive.
  [[nodiscard]] std::vector<token_id> encode_history(const std::vector<std::string>& history,
                                                     index_t max_context_length) const {
    return core_.encode_history(history, max_context_length);
  }

  /// A grammar over this model's tokens, for `text_hooks::grammar`.
  /// \throws not_found if there is no tokenizer.
  [[nodiscard]] grammar_matcher matcher(const grammar& language) const { return core_.matcher(erased(), language); }

 private:
  template <class>
  friend class cached_pipeline;
  template <class>
  friend class conversation;
  template <class>
  friend class tool_conversation;

  struct from_folder {
    explicit from_folder() = default;
  };

  pipeline(from_folder /*tag*/, const detail::model_folders& folders)
      : model_(Model::load(folders.weights, folders.loading)), core_(folders.text) {}

  [[nodiscard]] detail::erased_as<Model> erased() const {
    static_assert(sizeof(detail::row_changes_mistake<input_of<Model, device_type>>));
    return detail::erased_as<Model>(model_);
  }

  Model model_;
  detail::pipeline_core<device_type> core_;
};

}  // namespace gradus
