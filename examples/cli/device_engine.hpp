#pragma once

#include "engine.hpp"

namespace cli {

template <class Device>
class device_engine final : public engine {
 public:
  device_engine(const std::string& folder, const gradus::load_options& options) : pipeline_(folder, options) {}

  [[nodiscard]] const gradus::tokenizer& tokenizer() const override { return pipeline_.tokenizer(); }
  [[nodiscard]] const gradus::chat_template& chat_template() const override { return pipeline_.chat_template(); }
  [[nodiscard]] gradus::grammar_matcher matcher(const gradus::grammar& language) const override {
    return pipeline_.matcher(language);
  }
  [[nodiscard]] bool has_encoder() const override { return pipeline_.config().is_encoder_decoder; }

  void check(const gradus::generation_options& options) const override {
    gradus::processors_from<Device>(gradus::resolve_options(pipeline_.model(), options));
  }

  [[nodiscard]] gradus::text_result generate(const std::vector<token_list>& prompts,
                                             const gradus::generation_options& options,
                                             const listeners& with) const override {
    return pipeline_.generate_from_ids(prompts, options, {with.on_text, with.grammar, with.cancel});
  }

  [[nodiscard]] gradus::continuation_score score(const token_list& prompt, const token_list& continuation,
                                                 gradus::cache_options cache) const override {
    return gradus::score(with_cache{pipeline_.model(), cache}, gradus::sequences<Device>{prompt}, {continuation})
        .front();
  }

  void begin_chat(const gradus::conversation_options& options) override { chat_.emplace(pipeline_, options); }

  gradus::text_result say(const std::string& text, const gradus::generation_options& options,
                          const listeners& with) override {
    return chat_->say(text, options, {with.on_text, with.grammar, with.cancel});
  }

 private:
  struct with_cache : gradus::auto_model<Device> {
    gradus::cache_options cache;

    [[nodiscard]] auto start(const gradus::sequences<Device>& prompts) const {
      return gradus::auto_model<Device>::start(prompts, cache);
    }
  };

  gradus::pipeline<gradus::auto_model<Device>> pipeline_;
  std::optional<gradus::conversation<gradus::auto_model<Device>>> chat_;
};

template <class Device>
std::unique_ptr<engine> load_engine(const std::string& folder, const gradus::load_options& options) {
  return std::make_unique<device_engine<Device>>(folder, options);
}

}  // namespace cli
