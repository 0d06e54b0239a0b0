#pragma once

// All that the API asks of a model. Only this file is compiled for each type of model.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include <gradus/pipeline/pipeline.hpp>
#include <gradus/pipeline/reply/planner.hpp>
#include <gradus/server/options.hpp>
#include <gradus/serving/backends.hpp>

namespace gradus::detail {

struct request_listeners {
  std::function<void(const streamed_token&)> on_token;
  std::function<void(const streamed_text&)> on_text;
  std::stop_token cancel;
};

struct model_facts {
  tokenizer words;
  std::optional<chat_template> chat;
  token_index index;
  special_token_ids special;
  generation_options defaults;
  model_traits traits;
};

class served_pipeline {
 public:
  explicit served_pipeline(model_facts known) : facts(std::move(known)) {}
  served_pipeline(const served_pipeline&) = delete;
  served_pipeline& operator=(const served_pipeline&) = delete;
  virtual ~served_pipeline() = default;

  virtual void check(const generation_options& options) const = 0;

  virtual text_ticket<ticket> submit(const std::vector<token_id>& prompt, const generation_options& options,
                                     const reply_plan& plan, const request_listeners& with) const = 0;

  /// Has the model write `text` after its first token, for the sake of the log-probabilities. Unlike `score_prompts`,
  /// that shares the batch, its bounds and its cancellation, and leaves the text in the cache.
  virtual ticket dictate(const std::vector<token_id>& text, const generation_options& options,
                         const std::stop_token& cancel) const = 0;

  [[nodiscard]] virtual backend_status status() const = 0;

  const model_facts facts;
};

template <class Model>
class served_pipeline_of final : public served_pipeline {
 public:
  using device_type = typename pipeline<Model>::device_type;

  served_pipeline_of(pipeline<Model> served, const server_options& options, text_hooks<device_type> steps)
      : served_pipeline(facts_of(served, options)),
        pipeline_(std::move(served)),
        steps_(std::move(steps)),
        backend_(pipeline_.model(), refusing(options.backend)) {
    if (steps_.on_text || steps_.on_token || steps_.cancel.stop_possible())
      fail(failure_code::invalid_argument, "server: on_text, on_token and cancel belong to each request");
  }

  void check(const generation_options& options) const override { check_options(pipeline_.model(), options); }

  text_ticket<ticket> submit(const std::vector<token_id>& prompt, const generation_options& options,
                             const reply_plan& plan, const request_listeners& with) const override {
    text_hooks<device_type> hooks = steps_;
    hooks.on_token = with.on_token;
    hooks.on_text = with.on_text;
    hooks.cancel = with.cancel;
    plan.add_to(hooks, facts.traits.verifies_guesses);
    return pipeline_.submit(backend_, prompt, options, hooks);
  }

  ticket dictate(const std::vector<token_id>& text, const generation_options& options,
                 const std::stop_token& cancel) const override {
    const auto all = std::make_shared<const std::vector<token_id>>(text);
    generation_hooks<device_type> hooks{.cancel = cancel};
    hooks.selector.emplace([all](const sequences<device_type>& row, const scores<device_type>& /*ignored*/) {
      return full<per_batch<token_id, device_type>>({1}, (*all)[row.length(0)]);
    });
    if (facts.traits.verifies_guesses) {
      hooks.draft = [all](const draft_request<device_type>& request) {
        constexpr index_t stride = 31;  // Each position costs a whole row of logits.
        const auto next = all->begin() + request.context.length(0);
        return std::vector(next, next + std::min(stride, request.most));
      };
    }
    return backend_.submit(std::span(text).first(1), options, std::move(hooks));
  }

  [[nodiscard]] backend_status status() const override { return backend_.status(); }

 private:
  static backend_options refusing(backend_options options) {
    options.when_full = when_full::refuse;
    return options;
  }

  static std::optional<chat_template> template_of(const pipeline<Model>& served, const server_options& options) try {
    return options.chat_template ? *options.chat_template : served.chat_template();
  } catch (const failure& error) {
    if (error.code() != failure_code::not_found) throw;
    return std::nullopt;
  }

  static model_facts facts_of(const pipeline<Model>& served, const server_options& options) {
    return {served.tokenizer(),
            template_of(served, options),
            served.matcher(grammar::regex(".")).index(),
            served.model().special_tokens(),
            defaults_of(served.model()),
            traits_of<device_type>(served.model())};
  }

  pipeline<Model> pipeline_;
  text_hooks<device_type> steps_;
  single_worker_backend<Model> backend_;
};

}  // namespace gradus::detail
