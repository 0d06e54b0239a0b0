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
  batcher(const arguments& given, const engine& model, gradus::generation_options options, listeners with)
      : given_(given), model_(model), options_(std::move(options)), with_(std::move(with)) {}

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
    return with_.cancel.stop_requested() ? interrupted : status_;
  }

 private:
  /// False if a batch of several failed, which says nothing of which request is at fault.
  bool run(std::span<const request> batch) {
    if (with_.cancel.stop_requested()) return true;
    std::vector<token_list> prompts;
    for (const request& each : batch) prompts.push_back(each.prompt);
    const bool streams = !given_.json && batch.size() == 1;
    listeners with = with_;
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
    if (result.seed && !options.seed && !given_.json)
      std::cerr << (streams ? "\n" : "") << "seed " << *result.seed << '\n';
    for (std::size_t i = 0; i < batch.size(); ++i) answer(batch[i], result.sequences[i], result.seed, streams);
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
    for (const gradus::completion& each : sequences)
      reply["sequences"].push_back(as_json(each, with_.grammar.has_value()));
    if (seed) reply["seed"] = *seed;
    write_line(reply);
  }

  void refuse(const request& asked, const std::string& reason) {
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
  listeners with_;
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

/// A file is JSON Lines if its name says so, or from its first line that opens as an object does.
bool opens_object(std::string_view line) {
  const std::size_t brace = line.find_first_not_of(" \t");
  const std::size_t next = line.find_first_not_of(" \t", brace + 1);
  return line[brace] == '{' && next != std::string_view::npos && (line[next] == '"' || line[next] == '}');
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

  const interruptible run;
  batcher batches(given, *model, options,
                  {{}, language ? std::optional(model->matcher(*language)) : std::nullopt, run.token()});
  for (std::size_t i = 0; i < given.prompts.size(); ++i) {
    batches.add(read_request(given, *model, "prompt " + std::to_string(i + 1), given.prompts[i], false));
  }
  bool is_json = given.input && given.input->ends_with(".jsonl");
  for (std::optional<std::string> line; lines && !run.token().stop_requested() && (line = lines->next());) {
    is_json = is_json || opens_object(*line);
    batches.add(read_request(given, *model, lines->place(), *line, is_json));
    if (lines->would_wait()) batches.flush();
  }
  return batches.finish();
}

std::string option_help() { return gradus::option_help(); }

}  // namespace cli
