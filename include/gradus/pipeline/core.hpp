#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/generate.hpp>
#include <gradus/generation/loop/generation.hpp>
#include <gradus/generation/steps/constraint.hpp>
#include <gradus/grammar/grammar.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/pipeline/text_writer.hpp>
#include <gradus/text/chat_template.hpp>
#include <gradus/text/tokenizer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// All of a `pipeline` that does not depend on its model's type. The members that run the model are handed it.
template <class Device>
class pipeline_core {
 public:
  using template_reader = std::function<std::optional<gradus::chat_template>()>;

  /// With the tokenizer and the chat template of a checkpoint.
  explicit pipeline_core(const std::filesystem::path& folder);

  pipeline_core(std::optional<gradus::tokenizer> source, template_reader read_template);

  [[nodiscard]] const std::optional<std::filesystem::path>& folder() const noexcept { return shared_->folder; }

  [[nodiscard]] bool has_tokenizer() const noexcept { return shared_->tokenizer.has_value(); }

  [[nodiscard]] const gradus::tokenizer& tokenizer() const;

  [[nodiscard]] const gradus::chat_template& chat_template() const;

  [[nodiscard]] std::vector<std::vector<token_id>> encode(const std::vector<std::string>& prompts) const;

  template <class Messages>
  [[nodiscard]] std::vector<token_id> encode_chat(const Messages& messages, const chat_options& options) const {
    const gradus::tokenizer& words = tokenizer();
    return chat_template().encode(words, messages, options);
  }

  [[nodiscard]] std::vector<token_id> encode_history(const std::vector<std::string>& history,
                                                     index_t max_context_length) const;

  [[nodiscard]] grammar_matcher matcher(const erased_model<Device>& model, const grammar& language) const;

  /// With `cache`, there is one prompt.
  text_result complete(const erased_model<Device>& model, const std::vector<std::vector<token_id>>& prompts,
                       const generation_options& options, const text_hooks<Device>& hooks,
                       prefix_cache<Device>* cache = nullptr) const;

  [[nodiscard]] std::string whole_text(const erased_model<Device>& model, std::string_view prompt,
                                       const generation_options& options, const text_hooks<Device>& hooks) const;

  [[nodiscard]] token_id next_token(const erased_model<Device>& model, const std::vector<token_id>& ids,
                                    generation_options&& options) const;

  /// The options of a call, as a grammar among its hooks leaves them.
  [[nodiscard]] static generation_options options_for(const erased_model<Device>& model,
                                                      const generation_options& options,
                                                      const text_hooks<Device>& hooks);

  /// All of `hooks` but `on_text`, as `generate` takes them. `asked` comes from `options_for`.
  [[nodiscard]] generation_hooks<Device> steps_from(const erased_model<Device>& model, const generation_options& asked,
                                                    const text_hooks<Device>& hooks) const;

  [[nodiscard]] text_writer writer_for(const erased_model<Device>& model, std::vector<std::vector<token_id>> prompts,
                                       const generation_options& options, const text_hooks<Device>& hooks) const;

 private:
  struct parts {
    std::optional<std::filesystem::path> folder;
    std::optional<gradus::tokenizer> tokenizer;
    template_reader read_template;

    std::mutex lazy_mutex;
    std::optional<gradus::chat_template> chat;
    std::optional<token_index> index;

    std::mutex next_token_mutex;
    prefix_cache<Device> next_token_cache;
  };

  /// What messages call it.
  [[nodiscard]] std::string name() const { return shared_->folder ? shared_->folder->string() : "pipeline"; }

  /// Some tokenizers have tokens that their model has no score for.
  [[nodiscard]] static vocabulary scored_tokens(const vocabulary& all, index_t scored);

  std::shared_ptr<parts> shared_;
};

template <class Device>
pipeline_core<Device>::pipeline_core(const std::filesystem::path& folder) : shared_(std::make_shared<parts>()) {
  shared_->folder = folder;
  if (exists(folder / "tokenizer.json") || exists(folder / "qwen.tiktoken"))
    shared_->tokenizer = gradus::tokenizer::load(folder);
}

template <class Device>
pipeline_core<Device>::pipeline_core(std::optional<gradus::tokenizer> source, template_reader read_template)
    : shared_(std::make_shared<parts>()) {
  shared_->tokenizer = std::move(source);
  shared_->read_template = std::move(read_template);
}

template <class Device>
const gradus::tokenizer& pipeline_core<Device>::tokenizer() const {
  if (!shared_->tokenizer) fail(failure_code::not_found, name(), ": there is no tokenizer.json, so give token ids");
  return *shared_->tokenizer;
}

template <class Device>
const gradus::chat_template& pipeline_core<Device>::chat_template() const {
  const std::lock_guard lock(shared_->lazy_mutex);
  if (!shared_->chat && shared_->folder) shared_->chat = gradus::chat_template::load(*shared_->folder);
  if (!shared_->chat && shared_->read_template) shared_->chat = shared_->read_template();
  if (!shared_->chat) fail(failure_code::not_found, name(), ": the model has no chat template");
  return *shared_->chat;
}

template <class Device>
std::vector<std::vector<token_id>> pipeline_core<Device>::encode(const std::vector<std::string>& prompts) const {
  std::vector<std::vector<token_id>> ids(prompts.size());
  std::transform(prompts.begin(), prompts.end(), ids.begin(),
                 [&](const std::string& prompt) { return tokenizer().encode(prompt); });
  return ids;
}

template <class Device>
std::vector<token_id> pipeline_core<Device>::encode_history(const std::vector<std::string>& history,
                                                            index_t max_context_length) const {
  valid("encode_history: turns", history.size(), history.size() % 2 == 1, "an odd number");
  valid("max_context_length", max_context_length, max_context_length > 0, "positive");
  std::vector<chat_message> messages;
  messages.reserve(history.size());
  for (const std::string& turn : history) messages.push_back({messages.size() % 2 == 0 ? "user" : "assistant", turn});
  const std::vector<token_id> ids = encode_chat(std::span<const chat_message>(messages), {});
  return {ids.end() - std::min<index_t>(std::ssize(ids), max_context_length), ids.end()};
}

template <class Device>
grammar_matcher pipeline_core<Device>::matcher(const erased_model<Device>& model, const grammar& language) const {
  const std::lock_guard lock(shared_->lazy_mutex);
  if (!shared_->index) {
    const index_t scored = model.traits.vocabulary_bound;
    shared_->index.emplace(scored_tokens(tokenizer().vocabulary(), scored), model.end_tokens(),
                           scored_tokens(tokenizer().opening_vocabulary(), scored));
  }
  return {language, *shared_->index};
}

template <class Device>
text_result pipeline_core<Device>::complete(const erased_model<Device>& model,
                                            const std::vector<std::vector<token_id>>& prompts,
                                            const generation_options& options, const text_hooks<Device>& hooks,
                                            prefix_cache<Device>* cache) const {
  const generation_options asked = options_for(model, options, hooks);
  text_writer writer = writer_for(model, prompts, asked, hooks);
  generation_hooks<Device> steps = steps_from(model, asked, hooks);
  steps.on_token = [&](const streamed_token& token) { writer.push(token); };
  return writer.finish(cache != nullptr ? generate_resuming(model, prompts.front(), asked, steps, *cache)
                                        : generate_with(model, sequences<Device>(prompts), asked, steps));
}

template <class Device>
std::string pipeline_core<Device>::whole_text(const erased_model<Device>& model, std::string_view prompt,
                                              const generation_options& options,
                                              const text_hooks<Device>& hooks) const {
  completion answer = complete(model, {tokenizer().encode(prompt)}, options, hooks).first();
  if (!answer.complete) {
    fail(answer.finish_reason == finish_reason::cancelled ? failure_code::cancelled : failure_code::limit_exceeded,
         "grammar: the text is incomplete: ", answer.finish_reason, "; `generate` gives what there is");
  }
  return std::move(answer.text);
}

template <class Device>
token_id pipeline_core<Device>::next_token(const erased_model<Device>& model, const std::vector<token_id>& ids,
                                           generation_options&& options) const {
  if (model.traits.has_encoder) fail(failure_code::unsupported, "generate_next_token: needs a model with no encoder");
  options.max_iterations = 1;
  options.stop_strings.emplace();
  const std::lock_guard lock(shared_->next_token_mutex);
  return generate_resuming(model, ids, options, {}, shared_->next_token_cache).sequences[0].at(0).ids.at(0);
}

template <class Device>
generation_options pipeline_core<Device>::options_for(const erased_model<Device>& model,
                                                      const generation_options& options,
                                                      const text_hooks<Device>& hooks) {
  if (!hooks.grammar) return options;
  // A decoder such as BART's was trained to write a special token first. Without it, it would write another text.
  const token_id first = model.default_options().forced_bos_token_id.value_or(-1);
  const bool is_mark = model.traits.has_encoder && hooks.grammar->index().vocabulary().is_special(first);
  return under_grammar(options, *hooks.grammar, is_mark ? first : -1);
}

template <class Device>
generation_hooks<Device> pipeline_core<Device>::steps_from(const erased_model<Device>& model,
                                                           const generation_options& asked,
                                                           const text_hooks<Device>& hooks) const {
  generation_hooks<Device> steps{.processor = hooks.processor,
                                 .after_filters = hooks.after_filters,
                                 .selector = hooks.selector,
                                 .stop = hooks.stop,
                                 .cancel = hooks.cancel,
                                 .draft = hooks.draft,
                                 .strategy = hooks.strategy,
                                 .hidden = hooks.hidden,
                                 .payloads = hooks.payloads};
  if (hooks.grammar) {
    const generation_options defaults = model.default_options();
    const generation_options all = laid_over(asked, defaults);
    const bool forces_end = defaults.forced_eos_token_id && !defaults.forced_eos_token_id->empty();
    const auto held = access::make<constrain>(
        model.traits.has_encoder ? hooks.grammar->following({}) : *hooks.grammar,
        constrained_call{.forces_start_mark = all.forced_bos_token_id != -1,
                         .forced_end = forces_end ? std::optional(limit_of(all)) : std::nullopt,
                         .searches_beams = hooks.strategy ? std::nullopt : std::optional(all.num_beams > 1)});
    steps.processor |= held;
    steps.stop |= held;
  }
  if (has_tokenizer()) steps.vocabulary = tokenizer().vocabulary();
  return steps;
}

template <class Device>
text_writer pipeline_core<Device>::writer_for(const erased_model<Device>& model,
                                              std::vector<std::vector<token_id>> prompts,
                                              const generation_options& options,
                                              const text_hooks<Device>& hooks) const {
  if (model.traits.has_encoder) prompts.assign(prompts.size(), {});
  const auto stops = laid_over(options, model.default_options()).stop_strings;
  return {shared_->tokenizer, std::move(prompts), stops.value_or(std::vector<std::string>{}),
          hooks.on_text,      hooks.grammar,      hooks.on_token,
          hooks.shown_tokens};
}

template <class Device>
vocabulary pipeline_core<Device>::scored_tokens(const vocabulary& all, index_t scored) {
  if (std::ssize(all) <= scored) return all;
  std::vector<std::string> pieces;
  std::vector<token_id> special;
  for (token_id id = 0; id < scored; ++id) {
    pieces.emplace_back(all[id]);
    if (all.is_special(id)) special.push_back(id);
  }
  return vocabulary(std::move(pieces), special);
}

GRADUS_COMPILED_CLASS(pipeline_core)

}  // namespace gradus::detail
