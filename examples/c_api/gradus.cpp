#include "gradus.h"

#include <atomic>
#include <limits>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/input.hpp>
#include <gradus/pipeline.hpp>
#include <gradus/serving.hpp>

#include "../weight_names.hpp"
#include "boundary.hpp"

struct gradus_cancellation {
  std::stop_source source;
};

struct gradus_backend {
  gradus::pipeline<> text;
  gradus::any_backend tokens;
  std::uint32_t threads;
  std::atomic<bool> is_shut_down = false;
};

namespace boundary {
namespace {

std::stop_token token_of(const gradus_cancellation* cancellation) {
  return cancellation != nullptr ? cancellation->source.get_token() : std::stop_token();
}

gradus::pipeline<> load(const char* model, const gradus_backend_params& params) {
  gradus::load_options loading;
  loading.generation_config = params.no_generation_config == 0;
  if (params.adapter != nullptr) loading.adapter = params.adapter;
  if (params.weights != nullptr) loading.weights = weight_format_named(params.weights);
  if (params.activations != nullptr) loading.activations = activation_format_named(params.activations);
  gradus::hub::options fetching{.cancel = token_of(params.cancellation)};
  if (params.revision != nullptr) fetching.revision = params.revision;
  if (params.progress != nullptr) {
    const auto tell = [&params](const char* file, std::uint64_t done, std::uint64_t total) {
      if (params.progress(file, done, total, params.progress_user_data) != 0)
        throw failure(failure_code::cancelled, "the progress callback ended the loading");
    };
    fetching.on_progress = [tell](const gradus::hub::progress& now) {
      tell(std::string(now.file).c_str(), now.done, now.total);
    };
    loading.on_progress = [tell](const gradus::hub::progress& now) { tell(nullptr, now.done, now.total); };
  }
  return gradus::pipeline<>(model, loading, fetching);
}

gradus::any_backend serve(const gradus::auto_model<>& model, const gradus_backend_params& params) {
  gradus::backend_options options{.threads = params.threads};
  if (params.max_batch != 0) options.max_batch = params.max_batch;
  if (params.max_queued != 0) options.max_queued = params.max_queued;
  if (params.refuse_when_full != 0) options.when_full = gradus::when_full::refuse;
  if (params.max_cache_bytes != 0) {
    options.max_cache_bytes = static_cast<gradus::index_t>(std::min<std::uint64_t>(params.max_cache_bytes, INT64_MAX));
  }
  return gradus::multi_worker_backend(model, std::max(params.workers, 1U), options);
}

/// A count that is too large for the library's type is still too large for the library.
std::uint32_t saturated(std::uint64_t count) { return std::min<std::uint64_t>(count, UINT32_MAX); }

gradus::generation_params ending_of(const gradus_generate_params& params) {
  gradus::generation_params ending{.ignore_eos_token = params.ignore_eos_token != 0,
                                   .cancel = token_of(params.cancellation),
                                   .top_logprobs = saturated(params.top_logprobs)};
  if (params.max_new_tokens != 0) ending.max_new_tokens = params.max_new_tokens;
  return ending;
}

gradus::sampling_params sampling_of(const gradus_generate_params& params) {
  return {.top_k = params.top_k,
          .top_p = params.top_p == 0 ? 1 : params.top_p,
          .frequency_penalty = params.frequency_penalty,
          .repetition_penalty = params.repetition_penalty,
          .seed = params.seed,
          .temperature = params.temperature};
}

/// Adds each token's text on the way to the caller.
gradus::token_callback relay(const gradus::pipeline<>& model, std::span<const gradus::token_id> prompt,
                             gradus_token_callback callback, void* user_data) {
  if (callback == nullptr) return {};
  std::optional<gradus::stream_decoder> decoder;
  if (model.has_tokenizer()) {
    decoder.emplace(model.tokenizer(), model.config().is_encoder_decoder ? prompt.first(0) : prompt,
                    gradus::decode_options{.skip_special_tokens = true});
  }
  return [=](const gradus::generated_token& next) mutable {
    std::string text = decoder ? decoder->push(next.id) : "";
    if (decoder && next.is_last) text += decoder->finish();
    std::vector<gradus_token_logprob> best;
    best.reserve(next.top_logprobs.size());
    for (const auto [id, logprob] : next.top_logprobs) best.push_back({id, logprob});
    const gradus_token token{sizeof token, next.id,      next.logprob, text.c_str(),
                             text.size(),  next.is_last, best.data(),  best.size()};
    return callback(&token, user_data) == 0 ? gradus::token_verdict::go_on : gradus::token_verdict::cancel;
  };
}

/// The tokens of each, once its buffers are known to be there.
std::vector<std::vector<gradus::token_id>> ids_of(std::span<const gradus_continuation> continuations, bool has_rows) {
  std::vector<std::vector<gradus::token_id>> all;
  for (const gradus_continuation& each : continuations) {
    const std::string name = "continuation " + std::to_string(all.size()) + ": ";
    const std::span ids = span_of((name + "ids").c_str(), each.ids, each.length);
    span_of((name + "logprobs").c_str(), each.logprobs, each.length);
    if (has_rows) span_of((name + "top_logprobs").c_str(), each.top_logprobs, each.length);
    all.emplace_back(ids.begin(), ids.end());
  }
  return all;
}

void write_score(const gradus::continuation_score& score, std::size_t width, const gradus_continuation& target) {
  std::ranges::copy(score.logprobs, target.logprobs);
  constexpr gradus_token_logprob none{-1, -std::numeric_limits<float>::infinity()};
  gradus_token_logprob* next = target.top_logprobs;
  for (const std::vector<gradus::token_logprob>& best : score.top_logprobs) {
    for (const auto [id, logprob] : best) *next++ = {id, logprob};
    next = std::fill_n(next, width - best.size(), none);
  }
}

std::string_view text_of(const char* name, const char* text, std::size_t length) {
  return {span_of(name, text, length).data(), length};
}

}  // namespace
}  // namespace boundary

using namespace boundary;

const char* gradus_last_error() { return last_error.data(); }

const char* gradus_version() { return GRADUS_VERSION; }

gradus_status gradus_cancellation_create(gradus_cancellation** created) {
  return guarded([&] {
    gradus_cancellation*& result = cleared("created", created);
    result = new gradus_cancellation;
  });
}

void gradus_cancellation_request(gradus_cancellation* cancellation) {
  if (cancellation != nullptr) cancellation->source.request_stop();
}

void gradus_cancellation_free(gradus_cancellation* cancellation) { delete cancellation; }

gradus_status gradus_backend_create(const char* model, const gradus_backend_params* params, gradus_backend** created) {
  return guarded([&] {
    gradus_backend*& result = cleared("created", created);
    const gradus_backend_params asked = current_version(params);
    const gradus::pipeline<> text = load(&required("model", model), asked);
    result = new gradus_backend{text, serve(text.model(), asked), asked.threads};
  });
}

void gradus_backend_shutdown(gradus_backend* backend) {
  if (backend == nullptr) return;
  backend->is_shut_down = true;
  guarded([&] { backend->tokens.shutdown(); });
}

void gradus_backend_free(gradus_backend* backend) { delete backend; }

gradus_status gradus_encode(const gradus_backend* backend, const char* text, size_t length,
                            const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count) {
  return guarded([&] {
    size_t& result = cleared("count", count);
    const gradus::tokenizer& words = required("backend", backend).text.tokenizer();
    const gradus_text_params asked = current_version(params);
    const gradus::encode_options how{.add_special_tokens = asked.no_special_tokens == 0,
                                     .parse_special_tokens = asked.plain_special_tokens == 0};
    deliver("ids", words.encode(text_of("text", text, length), how), span_of("ids", ids, capacity), result);
  });
}

gradus_status gradus_encode_chat(const gradus_backend* backend, const char* messages, size_t length,
                                 const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count) {
  return guarded([&] {
    size_t& result = cleared("count", count);
    const gradus::pipeline<>& model = required("backend", backend).text;
    const gradus_text_params asked = current_version(params);
    gradus::chat_options how{.add_generation_prompt = asked.no_generation_prompt == 0};
    if (asked.variables != nullptr) how.variables = gradus::parse_json(asked.variables, "variables");
    deliver("ids", model.encode_chat(gradus::parse_json(text_of("messages", messages, length), "messages"), how),
            span_of("ids", ids, capacity), result);
  });
}

gradus_status gradus_decode(const gradus_backend* backend, const int32_t* ids, size_t count,
                            const gradus_text_params* params, char* text, size_t capacity, size_t* length) {
  return guarded([&] {
    size_t& result = cleared("length", length);
    const gradus::tokenizer& words = required("backend", backend).text.tokenizer();
    const gradus::decode_options how{.skip_special_tokens = current_version(params).keep_special_tokens == 0};
    deliver("text", words.decode(span_of("ids", ids, count), how), span_of("text", text, capacity), result);
  });
}

gradus_status gradus_generate(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                              const gradus_generate_params* params, gradus_token_callback callback, void* user_data,
                              int32_t* output, size_t capacity, size_t* count) {
  return guarded([&] {
    size_t& result = cleared("count", count);
    const gradus_backend& own = required("backend", backend);
    const gradus_generate_params asked = current_version(params);
    const std::span input = span_of("prompt", prompt, prompt_length);
    const auto written = own.tokens.generate(input, span_of("output", output, capacity), ending_of(asked),
                                             sampling_of(asked), relay(own.text, input, callback, user_data));
    if (!written) throw failure(written.error());
    result = *written;
  });
}

gradus_status gradus_score(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                           const gradus_score_params* params, const gradus_continuation* continuations, size_t count) {
  return guarded([&] {
    const gradus_backend& own = required("backend", backend);
    if (own.is_shut_down) throw failure(failure_code::cancelled, "score: the backend was shut down");
    const std::uint32_t width = saturated(current_version(params).top_logprobs);
    const std::span input = span_of("prompt", prompt, prompt_length);
    const std::span targets = span_of("continuations", continuations, count);
    const gradus::sequences<gradus::cpu> prompts{std::vector(input.begin(), input.end())};
    const std::vector<gradus::continuation_score> scores = gradus::score(
        own.text.model(), prompts, ids_of(targets, width > 0), {.top_logprobs = width, .threads = own.threads});
    for (std::size_t i = 0; i < count; ++i) write_score(scores[i], width, targets[i]);
  });
}
