#include <deque>
#include <map>
#include <utility>

#include "answers.hpp"
#include "settings.hpp"
#include "setup.hpp"

namespace cli {
namespace {

json as_json(const gradus::completion& sequence, bool with_grammar) {
  json result{{"ids", sequence.ids},
              {"text", sequence.text},
              {"logprobs", sequence.logprobs},
              {"score", sequence.score},
              {"finish_reason", to_string(sequence.finish_reason)}};
  if (!sequence.top_logprobs.empty()) result["top_logprobs"] = top_logprobs_json(sequence.top_logprobs);
  if (with_grammar) result["complete"] = sequence.complete;
  return result;
}

token_list prompt_of(json fields, const engine& model, const arguments& given) {
  const std::string kind = one_of(fields, {"prompt", "ids", "messages"});
  if (kind == "prompt" && given.chat)
    fields["messages"].push_back({{"role", "user"}, {"content", text_of(fields, kind)}});
  if (fields.contains("messages")) return encode_messages(model.tokenizer(), model.chat_template(), fields, given);
  refuse_chat_settings(fields, "give messages, or a prompt and --chat");
  return kind == "ids" ? ids_of(fields, kind) : model.tokenizer().encode(text_of(fields, kind));
}

gradus::backend_options bounds_from(const arguments& given, const gradus::generation_options& options) {
  return {.max_batch = static_cast<gradus::index_t>(given.batch_size),
          .max_queued = static_cast<gradus::index_t>(answerer::window(given)),
          .max_cache_bytes = cache_bytes(given),
          .prefill_tokens = prefill_tokens(given),
          .threads = options.threads.value_or(given.threads),
          .use_graphs = options.use_graphs.value_or(true)};
}

}  // namespace

class answerer::state {
 public:
  state(const arguments& given, std::uint64_t seed, bool streams)
      : given_(given), options_(gradus::parse_options(given.options)), seed_(seed), streams_(streams) {
    const gradus::thread_count threads(given.threads);
    const std::optional<gradus::grammar> language = grammar_of(given);
    model_ = load(given, options_);
    if (language) grammar_ = model_->matcher(*language);
    model_->begin_serving(bounds_from(given, options_));
    begun_ = std::chrono::steady_clock::now();
  }

  void submit(const task& asked, const std::stop_token& cancel) {
    request& next = requests_.emplace_back(request{asked.source.place});
    try {
      const json fields = read_request(asked.source, task_keys(), next.line);
      const gradus::generation_options own = options_of(fields);
      listeners with{{}, matcher_for(fields), cancel};
      if (streams_) with.on_text = write_first_sequence;
      next.has_drawn_seed = !own.seed && !options_.seed;
      next.has_grammar = with.grammar.has_value();
      const token_list prompt = prompt_of(fields, *model_, given_);
      next.ticket.emplace(model_->submit(prompt, seeded_options(own, options_, seed_, asked.index), with));
    } catch (const std::exception& error) {
      next.error = error.what();
    }
  }

  [[nodiscard]] std::size_t pending() const noexcept { return requests_.size(); }

  answer next() {
    request oldest = std::move(requests_.front());
    requests_.pop_front();
    try {
      if (oldest.ticket) return answer_to(oldest, std::move(*oldest.ticket).get());
    } catch (const gradus::failure& error) {
      oldest.error = error.what();
    }
    const std::string message = oldest.place + ": " + oldest.error;
    oldest.line.results["error"] = message;
    if (given_.json) return {.output = oldest.line.as_line(), .notes = "", .failed = true};
    return {.output = has_many_prompts() ? "\n" : "", .notes = complaint(message), .failed = true};
  }

  void report_statistics() const {
    gradus::generation_statistics whole = statistics_;
    whole.duration = std::chrono::duration<double>(std::chrono::steady_clock::now() - begun_).count();
    report(whole);
  }

 private:
  struct request {
    std::string place;
    reply line{};
    bool has_drawn_seed = false;
    bool has_grammar = false;
    std::optional<engine::text_ticket> ticket{};
    std::string error{};
  };

  [[nodiscard]] bool has_many_prompts() const { return given_.input || given_.prompts.size() > 1; }

  /// A line's own grammar replaces that of the flags. Lines often repeat a few, whose masks are worth keeping.
  std::optional<gradus::grammar_matcher> matcher_for(const json& fields) {
    constexpr std::size_t most_kept = 16;
    const std::optional<grammar_source> source = grammar_source_of(fields);
    if (!source) return grammar_;
    if (const auto kept = line_grammars_.find(*source); kept != line_grammars_.end()) return kept->second;
    if (line_grammars_.size() == most_kept) line_grammars_.clear();
    const gradus::grammar language = compile(*source, given_.strict_schema.value_or(true));
    return line_grammars_.emplace(*source, model_->matcher(language)).first->second;
  }

  answer answer_to(request& asked, const gradus::text_result& result) {
    add(statistics_, result.statistics);
    answer made;
    made.tokens = static_cast<std::size_t>(result.statistics.tokens_out);
    made.used_drawn_seed = result.seed && asked.has_drawn_seed;
    for (bool was_streamed = streams_; const gradus::completion& each : result.sequences[0]) {
      if (given_.json) {
        asked.line.results["sequences"].push_back(as_json(each, asked.has_grammar));
        continue;
      }
      made.output += (std::exchange(was_streamed, false) ? "" : each.text) + '\n';
      if (!each.complete)
        made.notes +=
            complaint(asked.place + ": the text is incomplete: " + std::string(to_string(each.finish_reason)));
    }
    if (result.seed) asked.line.results["seed"] = *result.seed;
    if (given_.json) {
      made.output = asked.line.as_line();
    } else if (made.used_drawn_seed) {
      made.notes += (has_many_prompts() ? asked.place + ": seed " : "seed ") + std::to_string(*result.seed) + '\n';
    }
    return made;
  }

  const arguments& given_;
  gradus::generation_options options_;
  std::uint64_t seed_;
  bool streams_;
  std::unique_ptr<engine> model_;
  std::optional<gradus::grammar_matcher> grammar_;
  std::map<grammar_source, gradus::grammar_matcher> line_grammars_;
  std::deque<request> requests_;
  gradus::generation_statistics statistics_;
  std::chrono::steady_clock::time_point begun_;
};

answerer::answerer(const arguments& given, std::uint64_t seed, bool streams)
    : state_(std::make_unique<state>(given, seed, streams)) {}
answerer::~answerer() = default;
void answerer::submit(const task& asked, const std::stop_token& cancel) { state_->submit(asked, cancel); }
std::size_t answerer::pending() const noexcept { return state_->pending(); }
answer answerer::next() { return state_->next(); }
void answerer::report_statistics() const { state_->report_statistics(); }

std::string option_help() { return gradus::option_help(); }

}  // namespace cli
