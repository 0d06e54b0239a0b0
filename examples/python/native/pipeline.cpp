#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <tuple>
#include <utility>

#include "../../weight_names.hpp"
#include "bindings.hpp"

namespace native {
namespace {

using gradus::index_t;
using pipeline = gradus::pipeline<>;
using conversation = gradus::conversation<>;

/// What one call takes beside its prompts. The library's copies of the callables are borrowed from here, so it can copy
/// and drop them without the GIL.
struct request {
  gradus::generation_options options;
  std::optional<gradus::grammar_matcher> grammar;
  std::optional<nb::callable> processor;
  std::optional<nb::callable> on_text;
  std::stop_source cancellation;

  [[nodiscard]] gradus::text_hooks<> hooks() const {
    gradus::text_hooks<> hooks{.cancel = cancellation.get_token(), .grammar = grammar};
    if (processor) {
      hooks.processor =
          gradus::per_row([this](gradus::sequence_view row, std::span<float> scores) { edit(row, scores); });
    }
    if (on_text) {
      hooks.on_text = [this](const gradus::streamed_text& next) {
        const nb::gil_scoped_acquire held;
        (*on_text)(next.text);
      };
    }
    return hooks;
  }

  /// Python gets a copy of the scores, since it may keep what it is given.
  void edit(gradus::sequence_view row, std::span<float> scores) const {
    const nb::gil_scoped_acquire held;
    const nb::bytearray copy(scores.data(), scores.size_bytes());
    (*processor)(token_ids(row.tokens.begin(), row.tokens.end()), copy);
    if (copy.size() != scores.size_bytes()) throw nb::value_error("processor: it resized the scores");
    std::memcpy(scores.data(), copy.data(), scores.size_bytes());
  }
};

using best_tokens = std::vector<std::vector<std::pair<gradus::token_id, float>>>;

/// The fields of gradus.Completion, for each sequence of each prompt.
using completions =
    std::vector<std::vector<std::tuple<std::string, token_ids, std::vector<float>, double, std::string_view, bool,
                                       std::optional<std::uint64_t>, best_tokens>>>;

void append(completions& all, gradus::text_result result) {
  for (std::vector<gradus::completion>& of_prompt : result.sequences) {
    all.emplace_back();
    for (gradus::completion& each : of_prompt) {
      best_tokens top;
      for (const auto& best : each.top_logprobs) {
        top.emplace_back();
        for (const auto [id, logprob] : best) top.back().emplace_back(id, logprob);
      }
      all.back().emplace_back(std::move(each.text), std::move(each.ids), std::move(each.logprobs), each.score,
                              to_string(each.finish_reason), each.complete, each.seed, std::move(top));
    }
  }
}

/// A failure counts prompts from the start of its batch, which is prompt `first` of the call.
gradus::text_result generate_part(const pipeline& self, const std::vector<token_ids>& batch, index_t first,
                                  const gradus::generation_options& options, const request& asked) {
  try {
    return self.generate_from_ids(batch, options, asked.hooks());
  } catch (const gradus::failure& error) {
    if (first == 0) throw;
    throw gradus::failure(error.code(), "counting from prompt " + std::to_string(first) + ": " + error.what());
  }
}

/// Memory follows the rows that run together, so at most `batch_size` do, or else those of one prompt. Seeds and the
/// time limit are those of one call.
completions generate(const pipeline& self, const std::vector<token_ids>& prompts, const request& asked,
                     index_t batch_size) {
  using clock = std::chrono::steady_clock;
  const gradus::generation_options all = laid_over(asked.options, self.model().default_options());
  const index_t rows = std::max({index_t{1}, all.num_beams.value_or(1), all.num_return_sequences.value_or(1)});
  const index_t width = std::max<index_t>(1, batch_size / rows);
  const clock::time_point begun = clock::now();

  completions results;
  gradus::generation_options options = asked.options;
  options.distinct_seeds = all.distinct_seeds.value_or(!all.seed);
  do {
    const index_t first = std::ssize(results);
    const index_t count = std::min(width, std::ssize(prompts) - first);
    const std::vector batch(prompts.begin() + first, prompts.begin() + first + count);
    gradus::text_result result = generate_part(self, batch, first, options, asked);
    if (result.seed) options.seed = *result.seed + (*options.distinct_seeds ? batch.size() : 0);
    if (all.max_time)
      options.max_time = std::max(0.0, *all.max_time - std::chrono::duration<double>(clock::now() - begun).count());
    append(results, std::move(result));
  } while (results.size() < prompts.size() && !asked.cancellation.stop_requested());
  return results;
}

void load(pipeline* self, const std::filesystem::path& folder, std::string_view weights,
          const std::filesystem::path& adapter, std::optional<gradus::tokenizer> words) {
  const gradus::load_options loading{.weights = weight_format_named(weights), .adapter = adapter};
  if (words) {
    new (self) pipeline(gradus::auto_model<>::load(folder, loading), std::move(words),
                        [folder] { return gradus::chat_template::load(folder); });
  } else {
    new (self) pipeline(folder.native(), loading);
  }
}

nb::typed<nb::dict, nb::str, nb::any> config_of(const pipeline& self) {
  const gradus::model_config& config = self.config();
  nb::dict fields;
  fields["model_type"] = config.model_type;
  fields["vocab_size"] = config.vocab_size;
  fields["hidden_size"] = config.hidden_size;
  fields["num_attention_heads"] = config.heads;
  fields["num_kv_heads"] = config.kv_heads;
  fields["num_hidden_layers"] = config.layers;
  fields["intermediate_size"] = config.intermediate_size;
  fields["max_length"] = config.max_positions;
  fields["is_encoder_decoder"] = config.is_encoder_decoder;
  fields["eos_token_ids"] = nb::tuple(nb::cast(self.model().special_tokens().eos));
  fields["pad_token_id"] = self.model().special_tokens().pad;
  return fields;
}

void bind_requests(nb::module_& module) {
  nb::class_<std::stop_source>(module, "Cancellation").def(nb::init<>()).def("request", [](std::stop_source& self) {
    self.request_stop();
  });

  nb::class_<request>(module, "Request")
      .def(
          "__init__",
          [](request* self, std::string_view options, std::optional<gradus::grammar_matcher> grammar,
             std::optional<nb::callable> processor, std::optional<nb::callable> on_text, std::stop_source& cancel) {
            new (self) request{gradus::parse_options(options), std::move(grammar), std::move(processor),
                               std::move(on_text), cancel};
          },
          "options"_a, "grammar"_a.none(), "processor"_a.none(), "on_text"_a.none(), "cancellation"_a);

  module.def(
      "resolve",
      [](const std::filesystem::path& name, std::string revision, bool weights, const std::stop_source& cancel) {
        return gradus::hub::resolve(name, {.revision = std::move(revision),
                                           .fetch_weights = weights,
                                           .on_progress = gradus::hub::progress_bar(),
                                           .cancel = cancel.get_token()});
      },
      "name"_a, "revision"_a, "weights"_a, "cancellation"_a, without_gil());
}

void bind_conversation(nb::module_& module) {
  nb::class_<conversation>(module, "Conversation")
      .def(
          "__init__",
          [](conversation* self, const pipeline& speaker, std::optional<std::string> system,
             std::optional<index_t> limit, std::string_view variables, bool plain_content) {
            new (self) conversation(
                speaker, {std::move(system),
                          limit,
                          {.variables = gradus::parse_json(variables, "variables"), .plain_content = plain_content}});
          },
          "pipeline"_a, "system"_a.none(), "max_context_length"_a.none(), "variables"_a, "plain_content"_a,
          without_gil())
      .def(
          "say",
          [](conversation& self, std::string text, const request& asked) {
            completions reply;
            append(reply, self.say(std::move(text), asked.options, asked.hooks()));
            return reply;
          },
          "text"_a, "request"_a, without_gil())
      .def("messages",
           [](const conversation& self) {
             std::vector<std::pair<std::string, std::string>> messages;
             for (const auto& [role, content] : self.messages()) messages.emplace_back(role, content);
             return messages;
           })
      .def("clear", &conversation::clear)
      .def("fork", [](const conversation& self) { return self; });
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_requests(module);
  nb::class_<pipeline>(module, "Pipeline")
      .def("__init__", &load, "folder"_a, "weights"_a, "adapter"_a, "tokenizer"_a.none(), without_gil())
      .def("config", &config_of)
      .def("has_tokenizer", &pipeline::has_tokenizer)
      .def("tokenizer", &pipeline::tokenizer, nb::rv_policy::copy)
      .def("matcher", &pipeline::matcher, "grammar"_a, without_gil())
      .def("encode_history", &pipeline::encode_history, "history"_a, "max_length"_a, without_gil())
      .def(
          "encode_chat",
          [](const pipeline& self, std::string_view messages, bool add_generation_prompt, std::string_view variables,
             bool continue_final_message, bool plain_content) {
            return self.encode_chat(gradus::parse_json(messages, "messages"),
                                    {add_generation_prompt, gradus::parse_json(variables, "variables"),
                                     continue_final_message, plain_content});
          },
          "messages"_a, "add_generation_prompt"_a, "variables"_a, "continue_final_message"_a, "plain_content"_a,
          without_gil())
      .def("generate", &generate, "prompts"_a, "request"_a, "batch_size"_a, without_gil())
      .def(
          "generate_next_token",
          [](const pipeline& self, const token_ids& ids, std::string_view options) {
            return self.generate_next_token(ids, gradus::parse_options(options));
          },
          "ids"_a, "options"_a, without_gil());
  bind_conversation(module);
}

}  // namespace native
