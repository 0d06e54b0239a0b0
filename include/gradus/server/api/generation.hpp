#pragma once

// What the two routes that generate have in common: their checks, and the object around their choices.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ctime>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/server/api/exchange.hpp>
#include <gradus/server/api/settings.hpp>

namespace gradus::detail::api {

inline std::string random_id(std::size_t length) {
  constexpr std::string_view symbols = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::random_device device;
  std::mt19937_64 engine(std::uint64_t{device()} << 32U | device());
  std::string id;
  while (id.size() < length) id += symbols[engine() % symbols.size()];
  return id;
}

/// JSON has no infinity.
inline double finite_logprob(float logprob) { return std::isfinite(logprob) ? logprob : -9999; }

inline const char* name_of(finish_reason reason) {
  return reason == finish_reason::eos || reason == finish_reason::stop ? "stop" : "length";
}

inline void check_model_name(const std::optional<std::string>& asked, const server_options& options) {
  if (asked && *asked != options.model_name)
    throw refusal{404, concat("model: this server has only '", options.model_name, "'"), "model", "model_not_found"};
}

inline void check_prompt_length(const std::vector<token_id>& prompt, const std::string& name,
                                const model_traits& model) {
  if (prompt.empty()) reject(name, "there are no tokens");
  if (std::ssize(prompt) <= model.position_limit.value_or(no_limit)) return;
  throw refusal{400,
                concat(name, ": the prompt has ", prompt.size(), " tokens, but the model's maximum context length is ",
                       *model.position_limit),
                name, "context_length_exceeded"};
}

class generation_call {
 public:
  struct route {
    const char* id_prefix;
    const char* whole_object;
    const char* chunk_object;
    index_t usual_length;
  };

  /// Takes all that the route has left of `body`.
  generation_call(const context& shared, exchange& reply, const route& kind, fields body, index_t prompts,
                  std::optional<index_t> max_tokens)
      : shared_(shared), reply_(reply), streams_(body.flag("stream").value_or(false)) {
    check_model_name(body.text("model"), shared.options);
    streams_usage_ = body.object("stream_options").flag("include_usage").value_or(false);
    generation_options asked = take_options(std::move(body));
    set_once(asked.max_new_tokens, max_tokens, "max_tokens", "max_new_tokens");
    const generation_options& of_model = shared.model.facts.defaults;
    options = with_api_defaults(laid_over(std::move(asked), shared.options.defaults), of_model, kind.usual_length);

    const generation_options all = laid_over(options, of_model);
    if (rows_of(all) > shared.options.max_choices / prompts) {
      reject("n", prompts, " prompts with ", rows_of(all),
             " samples or beams each are more than max_choices, which is ", shared.options.max_choices);
    }
    shared.model.check(options);
    copies = all.num_return_sequences.value_or(1);
    frame_ = {{"id", kind.id_prefix + random_id(24)},
              {"object", streams_ ? kind.chunk_object : kind.whole_object},
              {"created", std::time(nullptr)},
              {"model", shared.options.model_name}};
    if (samples(all)) frame_["seed"] = all.seed.value_or(0);
    if (streams_usage_) frame_["usage"] = nullptr;
  }

  [[nodiscard]] bool streams() const noexcept { return streams_; }

  /// A stream sends it now. Otherwise it is a whole choice.
  void add_choice(json choice) {
    if (!streams_) return choices_.push_back(std::move(choice));
    reply_.send_event(framed(json::array({std::move(choice)})));
  }

  void count(const generation_statistics& call) {
    shared_.metrics.count_tokens(call);
    prompt_tokens_ += call.tokens_in;
    cached_tokens_ += call.tokens_reused;
    completion_tokens_ += call.tokens_out;
  }

  void finish(index_t reasoning_tokens = 0) {
    json last = framed(std::move(choices_));
    last["usage"] = {{"prompt_tokens", prompt_tokens_},
                     {"completion_tokens", completion_tokens_},
                     {"total_tokens", prompt_tokens_ + completion_tokens_},
                     {"prompt_tokens_details", {{"cached_tokens", cached_tokens_}}},
                     {"completion_tokens_details", {{"reasoning_tokens", reasoning_tokens}}}};
    if (!streams_) return reply_.send(json_response(last));
    if (streams_usage_) reply_.send_event(last);
    reply_.end_stream();
  }

  generation_options options;
  index_t copies = 1;  ///< The choices of each prompt.

 private:
  [[nodiscard]] json framed(json choices) const {
    json object = frame_;
    object["choices"] = std::move(choices);
    return object;
  }

  const context& shared_;
  exchange& reply_;
  bool streams_;
  bool streams_usage_ = false;
  json frame_;
  json choices_ = json::array();
  index_t prompt_tokens_ = 0;
  index_t cached_tokens_ = 0;
  index_t completion_tokens_ = 0;
};

}  // namespace gradus::detail::api
