#pragma once

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <gradus/pack.hpp>

#include "engine.hpp"

namespace cli {

template <class Model>
class model_engine final : public engine {
 public:
  using opener = std::function<gradus::pipeline<Model>(const std::string&)>;

  model_engine(const std::string& path, opener open) : open_(std::move(open)), pipeline_(open_(path)) {}

  [[nodiscard]] const gradus::tokenizer& tokenizer() const override { return pipeline_.tokenizer(); }
  [[nodiscard]] const gradus::chat_template& chat_template() const override { return pipeline_.chat_template(); }
  [[nodiscard]] gradus::grammar_matcher matcher(const gradus::grammar& language) const override {
    return pipeline_.matcher(language);
  }
  [[nodiscard]] token_list end_tokens() const override { return pipeline_.model().special_tokens().eos; }
  [[nodiscard]] bool has_encoder() const override { return pipeline_.config().is_encoder_decoder; }

  void check(const gradus::generation_options& options) const override {
    gradus::check_options(pipeline_.model(), options);
  }

  void guess_with(const std::string& draft) override {
    const gradus::pipeline<Model> smaller = open_(draft);
    if (smaller.has_tokenizer() && pipeline_.has_tokenizer() && !agree(smaller.tokenizer(), tokenizer()))
      throw std::runtime_error("--draft: " + draft + " has other tokens than the model");
    draft_.emplace(smaller.model());
  }

  void guess_from_prompts() override { looks_up_ = true; }

  void begin_serving(const gradus::backend_options& bounds) override { backend_.emplace(pipeline_.model(), bounds); }

  text_ticket submit(const token_list& prompt, const gradus::generation_options& options,
                     const listeners& with) const override {
    return pipeline_.submit(*backend_, prompt, options, hooks_for(with));
  }

  [[nodiscard]] std::vector<gradus::continuation_score> score(
      const std::vector<token_list>& prompts, const std::vector<token_list>& continuations,
      const gradus::generation_options& options) const override {
    return gradus::score(pipeline_.model(), gradus::sequences<Device>(prompts), continuations, options);
  }

  [[nodiscard]] gradus::server server(const gradus::server_options& options) const override {
    return gradus::server(pipeline_, options, hooks_for({}));
  }

  void begin_chat(const gradus::conversation_options& options) override { chat_.emplace(pipeline_, options); }

  gradus::text_result say(const std::string& text, const gradus::generation_options& options,
                          const listeners& with) override {
    return chat_->say(text, options, hooks_for(with));
  }

 private:
  using Device = typename Model::device_type;

  /// Models of one family often differ in their special tokens, or in how many unused ones they have.
  static bool agree(const gradus::tokenizer& first, const gradus::tokenizer& second) {
    const gradus::vocabulary& a = first.vocabulary();
    const gradus::vocabulary& b = second.vocabulary();
    for (gradus::token_id id = 0; std::cmp_less(id, std::min(a.size(), b.size())); ++id) {
      if (a[id] != b[id] && !a.is_special(id) && !b.is_special(id)) return false;
    }
    return true;
  }

  [[nodiscard]] gradus::text_hooks<Device> hooks_for(const listeners& with) const {
    gradus::text_hooks<Device> hooks{.on_text = with.on_text, .cancel = with.cancel, .grammar = with.grammar};
    if (draft_) hooks.draft = gradus::draft_model(*draft_);
    if (looks_up_) hooks.draft = gradus::prompt_lookup();
    return hooks;
  }

  opener open_;
  gradus::pipeline<Model> pipeline_;
  std::optional<Model> draft_;
  bool looks_up_ = false;
  std::optional<gradus::single_worker_backend<Model>> backend_;
  std::optional<gradus::conversation<Model>> chat_;
};

template <class Device>
std::unique_ptr<engine> load_engine(const std::string& folder, const gradus::load_options& options) {
  using model = gradus::auto_model<Device>;
  const auto open = [folder, options](const std::string& path) {
    // A draft model is held as the main one is, unless it is packed, but it has no adapter.
    gradus::load_options own = options;
    if (path != folder) own.adapter.clear();
    return gradus::pipeline<model>(path, path != folder && gradus::is_packed(path) ? gradus::load_options{} : own);
  };
  return std::make_unique<model_engine<model>>(folder, open);
}

}  // namespace cli
