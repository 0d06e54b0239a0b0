// A call's way through a backend, or past it.

#include <algorithm>
#include <cstring>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <tuple>
#include <utility>

#include <gradus/replies.hpp>
#include <gradus/serving.hpp>

#include "bindings.hpp"

namespace native {
namespace {

using backend = gradus::single_worker_backend<gradus::auto_model<>>;

/// What a reply may be, with what holds it to that.
struct reply_rules {
  gradus::reply_preparer preparer;
  gradus::reply_options options;
};

/// What all the prompts of a call share.
struct request {
  pipeline speaker;
  std::optional<gradus::grammar_matcher> grammar;
  std::optional<reply_rules> rules;
  gradus::any_drafter<> draft;
};

/// What a chat's last turn outside the backend has read.
struct chat_cache {
  explicit chat_cache(const pipeline& speaker) : kept(speaker) {}

  std::mutex mutex;  ///< A turn whose task was cancelled may not have ended when the next one starts.
  gradus::cached_pipeline<> kept;
};

/// Python gets a copy of the scores, since it may keep what it is given.
void edit_scores(const nb::callable& processor, gradus::sequence_view row, std::span<float> scores) {
  const nb::gil_scoped_acquire held;
  const nb::bytearray copy(scores.data(), scores.size_bytes());
  processor(token_ids(row.tokens.begin(), row.tokens.end()), copy);
  std::memcpy(scores.data(), copy.data(), std::min(copy.size(), scores.size_bytes()));
}

void pass_text(const nb::callable& on_text, std::string_view text) {
  const nb::gil_scoped_acquire held;
  on_text(text);
}

void pass_content(const nb::callable& on_text, const std::vector<gradus::reply_part>& parts) {
  for (const gradus::reply_part& part : parts) {
    if (part.kind == gradus::reply_part_kind::content) pass_text(on_text, part.text);
  }
}

gradus::reply read_reply(gradus::reply_reader reader, std::string_view text) {
  reader.push(text);
  reader.finish();
  gradus::reply whole = reader.so_far();
  // Half a call can be neither run nor shown to the model again.
  if (reader.is_in_call() && !whole.tool_calls.empty() && !nlohmann::json::accept(whole.tool_calls.back().arguments))
    whole.tool_calls.pop_back();
  return whole;
}

nb::typed<nb::dict, nb::str, nb::any> fields_of(const gradus::generation_statistics& call) {
  nb::dict fields;
  fields["tokens_in"] = call.tokens_in;
  fields["tokens_reused"] = call.tokens_reused;
  fields["tokens_out"] = call.tokens_out;
  fields["tokens_drafted"] = call.tokens_drafted;
  fields["tokens_accepted"] = call.tokens_accepted;
  fields["time_to_first_token"] = call.time_to_first_token;
  fields["duration"] = call.duration;
  return fields;
}

nb::typed<nb::dict, nb::str, nb::any> fields_of(const gradus::completion& sequence,
                                                const std::optional<gradus::reply_reader>& reader) {
  const gradus::reply parts = reader ? read_reply(*reader, sequence.text) : gradus::reply{.content = sequence.text};
  nb::list calls;
  for (const gradus::tool_call& call : parts.tool_calls) calls.append(nb::make_tuple(call.name, call.arguments));
  nb::dict fields;
  fields["text"] = parts.content;
  fields["reasoning"] = parts.reasoning;
  fields["tool_calls"] = calls;
  fields["ids"] = sequence.ids;
  fields["logprobs"] = sequence.logprobs;
  fields["top_logprobs"] = pairs_of(sequence.top_logprobs);
  fields["score"] = sequence.score;
  fields["finish_reason"] = to_string(sequence.finish_reason);
  fields["complete"] = sequence.complete;
  fields["seed"] = sequence.seed;
  return fields;
}

/// Without a backend it runs on this thread, and so waits whenever `on_text` does. Either cancellation ends it.
/// There is one prompt if there is a backend, a cache, `on_text` or rules. Several run as one batch.
/// The hooks only borrow the callables, so the library can copy and drop them without the GIL.
auto complete(const request& self, const backend* shared, chat_cache* cache, const std::vector<token_ids>& prompts,
              std::string_view options_text, const std::optional<nb::callable>& processor,
              const std::optional<nb::callable>& on_text, const std::stop_source& of_call,
              const std::stop_source& of_user) {
  gradus::text_result result;
  std::optional<gradus::reply_reader> reader;
  {
    const gil_released released;
    std::stop_source either;
    const auto stop = [&] { either.request_stop(); };
    const std::stop_callback call_link(of_call.get_token(), stop);
    const std::stop_callback user_link(of_user.get_token(), stop);

    gradus::text_hooks<> hooks{.cancel = either.get_token(), .grammar = self.grammar, .draft = self.draft};
    if (processor) {
      hooks.processor = gradus::per_row(
          [&edit = *processor](gradus::sequence_view row, std::span<float> scores) { edit_scores(edit, row, scores); });
    }
    if (self.rules) reader = self.rules->preparer.prepare(prompts.at(0), self.rules->options, hooks);
    std::optional<gradus::reply_reader> streaming = reader;
    if (on_text) {
      hooks.on_text = [&listener = *on_text, &streaming](const gradus::streamed_text& next) {
        streaming ? pass_content(listener, streaming->push(next.text)) : pass_text(listener, next.text);
      };
    }
    const gradus::generation_options options = gradus::parse_options(options_text);
    if (shared != nullptr) {
      result = self.speaker.submit(*shared, prompts.at(0), options, hooks).get();
    } else if (cache != nullptr) {
      const std::unique_lock lock(cache->mutex, std::try_to_lock);
      result = lock ? cache->kept.complete(prompts.at(0), options, hooks)
                    : self.speaker.generate_from_ids(prompts, options, hooks);
    } else {
      result = self.speaker.generate_from_ids(prompts, options, hooks);
    }
    if (on_text && streaming) pass_content(*on_text, streaming->finish());
  }
  std::vector<std::vector<nb::typed<nb::dict, nb::str, nb::any>>> sequences;
  for (const auto& of_prompt : result.sequences) {
    sequences.emplace_back();
    for (const gradus::completion& each : of_prompt) sequences.back().push_back(fields_of(each, reader));
  }
  return std::pair(std::move(sequences), fields_of(result.statistics));
}

/// The options that Python needs to know, once the model's own lie under the caller's.
auto settled(const pipeline& speaker, std::string_view options) {
  const gradus::generation_options all = laid_over(gradus::parse_options(options), speaker.model().default_options());
  const index_t rows = std::max({index_t{1}, all.num_beams.value_or(1), all.num_return_sequences.value_or(1)});
  return std::tuple(rows, all.threads.value_or(0), all.max_time, all.max_new_tokens, all.max_length);
}

void bind_replies(nb::module_& module) {
  nb::class_<gradus::reply_preparer>(module, "ReplyPreparer")
      .def(nb::init<const pipeline&>(), "pipeline"_a, without_gil());

  nb::class_<reply_rules>(module, "ReplyRules")
      .def(
          "__init__",
          [](reply_rules* self, const gradus::reply_preparer& preparer, std::string_view tools, bool may_call,
             bool must_call, std::optional<std::string> tool_name, bool parallel_tool_calls, std::string_view schema,
             std::optional<index_t> thinking_budget) {
            using enum gradus::tool_choice;
            const gradus::tool_choice if_allowed = must_call ? required : automatic;
            new (self) reply_rules{preparer,
                                   {.tools = gradus::parse_json(tools, "tools"),
                                    .tool_choice = may_call ? if_allowed : none,
                                    .tool_name = std::move(tool_name),
                                    .parallel_tool_calls = parallel_tool_calls,
                                    .json_schema = gradus::parse_json(schema, "schema"),
                                    .thinking_budget = thinking_budget}};
          },
          "preparer"_a, "tools"_a, "may_call"_a, "must_call"_a, "tool_name"_a.none(), "parallel_tool_calls"_a,
          "schema"_a, "thinking_budget"_a.none())
      .def(
          "encode_chat",
          [](const reply_rules& self, std::string_view messages, const gradus::chat_options& options) {
            return self.preparer.encode(gradus::parse_json(messages, "messages"), self.options, options);
          },
          "messages"_a, "options"_a, without_gil());
}

}  // namespace

void bind_requests(nb::module_& module) {
  bind_replies(module);
  module.def("settled", &settled, "pipeline"_a, "options"_a);

  nb::class_<chat_cache>(module, "ChatCache").def(nb::init<const pipeline&>(), "pipeline"_a);

  // The queue has no bound of its own: each request in it is a thread that waits. Only bytes bound the prefixes.
  nb::class_<backend>(module, "Backend")
      .def(
          "__init__",
          [](backend* self, const pipeline& speaker, index_t max_batch, std::optional<index_t> max_cache_bytes,
             index_t threads) {
            new (self)
                backend(speaker.model(), {.max_batch = max_batch,
                                          .max_queued = std::numeric_limits<index_t>::max(),
                                          .max_cache_bytes = max_cache_bytes.value_or(gradus::usable_memory() / 2),
                                          .max_prefixes = std::numeric_limits<index_t>::max(),
                                          .threads = threads});
          },
          "pipeline"_a, "max_batch"_a, "max_cache_bytes"_a.none(), "threads"_a)
      .def("status", [](const backend& self) {
        const gradus::backend_status now = self.status();
        return std::tuple(now.queued, now.running, now.prefixes, now.cache_bytes);
      });

  nb::class_<request>(module, "Request")
      .def(
          "__init__",
          [](request* self, const pipeline& speaker, std::optional<gradus::grammar_matcher> grammar,
             std::optional<reply_rules> rules, const pipeline* draft, bool lookup) {
            gradus::any_drafter<> drafter;
            if (draft != nullptr) drafter = gradus::draft_model(draft->model());
            if (lookup) drafter = gradus::prompt_lookup();
            new (self) request{speaker, std::move(grammar), std::move(rules), std::move(drafter)};
          },
          "pipeline"_a, "grammar"_a.none(), "rules"_a.none(), "draft"_a.none(), "lookup"_a)
      .def("complete", &complete, "backend"_a.none(), "cache"_a.none(), "prompts"_a, "options"_a, "processor"_a.none(),
           "on_text"_a.none(), "of_call"_a, "of_user"_a);
}

}  // namespace native
