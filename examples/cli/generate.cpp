#include <span>
#include <utility>

#include "interrupts.hpp"
#include "setup.hpp"

namespace cli {
namespace {

struct request {
  std::string place;
  std::optional<json> id{};
  token_list prompt{};
  std::string options{};
  std::optional<std::string> error{};
};

json as_json(const gradus::completion& sequence, bool with_grammar) {
  json result{{"ids", sequence.ids},
              {"text", sequence.text},
              {"logprobs", sequence.logprobs},
              {"score", sequence.score},
              {"finish_reason", to_string(sequence.reason)}};
  if (with_grammar) result["complete"] = sequence.complete;
  return result;
}

/// Gathers neighbouring requests with the same options into batches, and answers all of them in order.
class batcher {
 public:
  batcher(const arguments& given, const engine& model, gradus::generation_options options,
          std::optional<gradus::grammar_matcher> grammar)
      : given_(given), model_(model), options_(std::move(options)), grammar_(std::move(grammar)) {}

  void add(request next) {
    if (!batch_.empty() && (next.error || next.options != batch_.front().options)) flush();
    if (next.error) return refuse(next, *next.error);
    batch_.push_back(std::move(next));
    if (batch_.size() == given_.batch_size) flush();
  }

  void flush() {
    const std::vector<request> batch = std::exchange(batch_, {});
    if (batch.empty() || run(batch)) return;
    for (const request& alone : batch) run({&alone, 1});
  }

  exit_status finish() {
    flush();
    if (given_.stats) report(statistics_);
    return status_;
  }

  [[nodiscard]] bool was_interrupted() const { return status_ == interrupted; }

 private:
  /// False if a batch of several failed, which says nothing of which request is at fault.
  bool run(std::span<const request> batch) {
    if (was_interrupted()) return true;
    std::vector<token_list> prompts;
    for (const request& each : batch) prompts.push_back(each.prompt);
    const bool streams = !given_.json && batch.size() == 1;
    const interruptible running;
    listeners with{{}, grammar_, running.token()};
    if (streams)
      with.on_text = [](const gradus::streamed_text& chunk) { write(chunk.sequence == 0 ? chunk.text : ""); };

    gradus::text_result result;
    gradus::generation_options options;
    try {
      options = laid_over(gradus::parse_options(batch.front().options), options_);
      result = model_.generate(prompts, options, with);
    } catch (const gradus::failure& error) {
      if (batch.size() == 1) refuse(batch.front(), error.what());
      return batch.size() == 1;
    }
    cli::add(statistics_, result.statistics);
    if (running.token().stop_requested()) status_ = interrupted;
    for (std::size_t i = 0; i < batch.size(); ++i) answer(batch[i], result.sequences[i], result.seed, streams);
    if (result.seed && !options.seed) {  // One seed serves the whole run, so that giving it repeats the run.
      options_.seed = result.seed;
      if (!given_.json) std::cerr << "seed " << *result.seed << '\n';
    }
    return true;
  }

  void answer(const request& asked, std::span<const gradus::completion> sequences, std::optional<std::uint64_t> seed,
              bool streamed) {
    if (!given_.json) {
      for (const gradus::completion& each : sequences) {
        write((std::exchange(streamed, false) ? "" : each.text) + '\n');
        if (!each.complete)
          std::cerr << "gradus: " << asked.place << ": the text is incomplete: " << to_string(each.reason) << '\n';
      }
      return;
    }
    json reply = reply_to(asked);
    for (const gradus::completion& each : sequences) reply["sequences"].push_back(as_json(each, grammar_.has_value()));
    if (seed) reply["seed"] = *seed;
    write_line(reply);
  }

  void refuse(const request& asked, const std::string& reason) {
    if (was_interrupted()) return;
    status_ = failed;
    json reply = reply_to(asked);
    reply["error"] = asked.place + ": " + reason;
    if (given_.json) return write_line(reply);
    std::cerr << "gradus: " << asked.place << ": " << reason << '\n';
    if (given_.input || given_.prompts.size() > 1) write("\n");
  }

  static json reply_to(const request& asked) { return asked.id ? json{{"id", *asked.id}} : json::object(); }

  const arguments& given_;
  const engine& model_;
  gradus::generation_options options_;
  std::optional<gradus::grammar_matcher> grammar_;
  std::vector<request> batch_;
  gradus::generation_statistics statistics_;
  exit_status status_ = success;
};

request read_request(const arguments& given, const engine& model, std::string place, const std::string& line,
                     bool is_json) {
  request result{std::move(place)};
  try {
    json fields = is_json ? parse_request(line, {"prompt", "ids", "messages", "options"}) : json{{"prompt", line}};
    if (fields.contains("id")) result.id = fields["id"];
    if (fields.contains("options")) result.options = text_of(fields, "options");
    const std::string kind = one_of(fields, {"prompt", "ids", "messages"});
    if (kind == "ids") {
      result.prompt = ids_of(fields, "ids");
    } else if (kind == "prompt" && !given.chat) {
      result.prompt = model.tokenizer().encode(text_of(fields, "prompt"));
    } else {
      if (kind == "prompt") fields["messages"].push_back({{"role", "user"}, {"content", text_of(fields, "prompt")}});
      result.prompt = encode_messages(model.tokenizer(), model.chat_template(), fields["messages"]);
    }
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  return result;
}

/// A file is JSON Lines if its name says so, or if its first line opens as an object does.
bool is_json_lines(const std::string& path, std::string_view first_line) {
  if (path.ends_with(".jsonl")) return true;
  const std::size_t first = first_line.find_first_not_of(" \t");
  const std::size_t second = first_line.find_first_not_of(" \t", first + 1);
  const bool alone = second == std::string_view::npos;
  if ((first_line[first] == '[' && (alone || path.ends_with(".json"))) || (first_line[first] == '{' && alone)) {
    throw std::runtime_error(path + ": this is one JSON document, but JSON Lines are needed: one object on each line");
  }
  return first_line[first] == '{' && (first_line[second] == '"' || first_line[second] == '}' || path == "-");
}

}  // namespace

exit_status generate(const arguments& given) {
  interruptible::listen();
  const gradus::thread_count threads(given.threads);
  const gradus::generation_options options = gradus::parse_options(given.options);
  const std::optional<gradus::grammar> language = grammar_of(given);
  std::optional<line_reader> lines;
  if (given.input) lines.emplace(*given.input);
  const std::unique_ptr<engine> model = load(given);

  batcher batches(given, *model, options, language ? std::optional(model->matcher(*language)) : std::nullopt);
  for (std::size_t i = 0; i < given.prompts.size(); ++i) {
    batches.add(read_request(given, *model, "prompt " + std::to_string(i + 1), given.prompts[i], false));
  }
  std::optional<bool> is_json;
  for (std::optional<std::string> line; lines && !batches.was_interrupted() && (line = lines->next());) {
    if (!is_json) is_json = is_json_lines(*given.input, *line);
    batches.add(read_request(given, *model, lines->place(), *line, *is_json));
    if (lines->would_wait()) batches.flush();
  }
  return batches.finish();
}

std::string option_help() { return gradus::option_help(); }

}  // namespace cli
