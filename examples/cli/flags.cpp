#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

#include <CLI/CLI.hpp>

#include "../weight_names.hpp"
#include "arguments.hpp"
#include "console.hpp"

namespace {

constexpr const char* default_chat_model = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// CLI11 would read digits after a zero as octal.
std::string without_leading_zeros(std::string number) {
  const std::size_t sign = number.find_first_not_of(" \t+-");
  if (sign == std::string::npos || number.find_first_not_of("0123456789", sign) != std::string::npos) return number;
  return number.erase(sign, std::min(number.find_first_not_of('0', sign), number.size() - 1) - sign);
}

template <class Number>
CLI::Option* add_number(CLI::App& command, const char* name, Number& value, const char* about) {
  return command.add_option(name, value, about)->transform(without_leading_zeros);
}

CLI::Option* add_input(CLI::App& command, cli::arguments& given, const std::string& record) {
  using enum cli::input_format;
  static const std::map<std::string, cli::input_format> formats{
      {"text", text}, {"jsonl", jsonl}, {"json", json}, {"csv", csv}};
  CLI::Option* input = command.add_option("--input", given.input, "A file, or - for standard input. " + record);
  command
      .add_option_function<std::string>(
          "--format", [&given](const std::string& name) { given.format = formats.at(name); },
          "Of --input; by default, its extension decides")
      ->check(CLI::IsMember(formats))
      ->needs(input);
  return input;
}

CLI::Option* add_model(CLI::App& command, cli::arguments& given) {
  command.add_option("--revision", given.revision, "A branch, tag or commit on the Hub");
  return command.add_option("--model", given.model, "A name or URL on the Hugging Face Hub, a folder, or a .gguf file");
}

void add_adapter_and_threads(CLI::App& command, cli::arguments& given) {
  command.add_option("--adapter", given.adapter, "A LoRA adapter to merge in: a folder, or a name on the Hub");
  add_number(command, "--threads", given.threads, "How many threads to use; by default, one for each core")
      ->check(CLI::Range(1, 1024));
}

void add_packing(CLI::App& command, cli::packing_arguments& given) {
  command.add_option("--output", given.output, "The folder to write, which must be new or empty")->required();
  command.add_option("--weights", given.weights, "How the weights are held")
      ->check(CLI::IsMember(weight_names()))
      ->capture_default_str();
  add_number(command, "--calibration-samples", given.calibration_samples,
             "How many texts the model writes to calibrate; by default, 24");
}

void add_running(CLI::App& command, cli::arguments& given) {
  command.add_option("--device", given.device, "Where the model runs")
      ->check(CLI::IsMember({"cpu", "cuda", "emulated"}));
  command.add_option("--weights", given.weights, "How the weights are held")->check(CLI::IsMember(weight_names()));
  command.add_option("--activations", given.activations, "bf16 is faster where the processor multiplies those")
      ->check(CLI::IsMember(activation_names()));
  add_adapter_and_threads(command, given);
  add_number(command, "--gguf-cache-tokens", given.gguf_cache_tokens, "The size of a .gguf model's cache, for all rows")
      ->capture_default_str();
  command.add_option("--options", given.options, "key=value,flag,!flag; `gradus options` lists them");
  command.add_flag("--stats", given.stats, "Print statistics to standard error");
}

/// `--name` and `--no-name`, where the default depends on the use.
void add_choice(CLI::App& command, const std::string& name, std::optional<bool>& choice, const std::string& about) {
  command.add_flag_function(
      "--" + name + ",!--no-" + name, [&choice](std::int64_t votes) { choice = votes > 0; }, about);
}

void add_plain_content(CLI::App& command, cli::arguments& given) {
  add_choice(command, "plain-content", given.plain_content,
             "Read special tokens in messages as ordinary text; the default of chat and serve");
}

void add_strict_schema(CLI::App& command, cli::arguments& given) {
  add_choice(command, "strict-schema", given.strict_schema,
             "Keep a schema's keys in their order, and allow no undeclared ones");
}

void add_speculation(CLI::App& command, cli::arguments& given) {
  CLI::Option* draft = command.add_option("--draft", given.draft, "A smaller model that guesses tokens ahead");
  command.add_flag("--lookup", given.lookup, "Guess tokens ahead from the prompt")->excludes(draft);
}

void add_batching(CLI::App& command, cli::arguments& given) {
  add_number(command, "--batch-size", given.batch_size, "How many prompts run together")->check(CLI::Range(1, 4096));
  add_number(command, "--cache-limit", given.cache_megabytes,
             "MiB for keys and values; by default, half the memory, or most of a GPU's")
      ->check(CLI::Range(1, 1 << 30));
}

void add_serving(CLI::App& command, cli::serving_arguments& given) {
  command.add_option("--host", given.host, "The address to listen on; by default, 127.0.0.1");
  add_number(command, "--port", given.port, "By default 8080; 0 takes a free one");
  command.add_option("--name", given.name, "What requests call the model; by default, --model");
  command.add_option("--api-key", given.api_key, "The key that requests must send; safer in GRADUS_API_KEY");
  command.add_option("--allow-origin", given.allowed_origins, "A web page's origin that may call, or *");
  command.add_option("--allow-host", given.allowed_hosts, "Another name under which clients reach this machine, or *");
  command.add_option("--chat-template", given.chat_template, "A Jinja file, in place of the model's template");
  add_number(command, "--max-body-bytes", given.max_body_bytes, "The longest request; by default, 4 MiB");
  add_number(command, "--max-connections", given.max_connections, "By default, 512");
  add_number(command, "--max-choices", given.max_choices, "A request's prompts times samples or beams; by default, 64");
  add_number(command, "--max-queued", given.max_queued, "How many prompts may wait; by default, 256");
  command.add_option("--idle-timeout", given.idle_seconds, "Seconds to send a request or to read on; by default, 60");
  add_choice(command, "forced-text", given.forced_text, "Guess ahead what a schema forces; the default");
}

void add_decoding(CLI::App& command, cli::arguments& given) {
  add_running(command, given);
  add_plain_content(command, given);
  add_speculation(command, given);
  CLI::App& grammar = *command.add_option_group("Grammar", "Hold the output to a grammar")->require_option(0, 1);
  grammar.add_option("--kbnf", given.kbnf, "A KBNF file");
  grammar.add_option("--gbnf", given.gbnf, "A GBNF file");
  grammar.add_option("--json-schema", given.json_schema, "A JSON Schema file; small models need --strict-schema too");
  grammar.add_option("--regex", given.regex, "A regular expression");
  add_strict_schema(command, given);
}

CLI::App& add_line_command(CLI::App& app, cli::arguments& given, const char* name, const char* about,
                           const char* line) {
  CLI::App& command = *app.add_subcommand(name, about);
  add_model(command, given)->required();
  add_input(command, given, std::string("A line has ") + line)->required();
  return command;
}

/// Help is output like any other, and a usage error may repeat what the user gave.
cli::exit_status explain(const CLI::App& app, const CLI::ParseError& error) {
  std::ostringstream help;
  std::ostringstream misuse;
  const int code = app.exit(error, help, misuse);
  cli::write(help.str());
  cli::write_note(misuse.str());
  return code == 0 ? cli::success : cli::misused;
}

}  // namespace

int cli::run(int argc, char** argv, exit_status (*generator)(const arguments&)) try {
  std::ios::sync_with_stdio(false);
  CLI::App app("Text generation with gradus", "gradus");
  app.require_subcommand(1);
  app.set_version_flag("--version", "gradus " GRADUS_VERSION, "Print the version");
  cli::arguments given;

  CLI::App& generate = *app.add_subcommand("generate", "Continue prompts");
  add_model(generate, given)->required();
  generate.add_option("--prompt", given.prompts, "A prompt; give it again for more")->allow_extra_args(false);
  add_input(generate, given, "A line is a prompt, or has prompt, ids or messages");
  generate.add_flag("--chat", given.chat, "Put each prompt into the model's chat template");
  generate.add_flag("--json", given.json, "Write a JSON line for each prompt");
  add_batching(generate, given);
  add_number(generate, "--skip", given.skip, "Leave out this many first prompts, to go on after Ctrl-C")
      ->check(CLI::NonNegativeNumber);
  generate.add_flag("--progress", given.progress, "Show progress even if standard error is no terminal");
  add_decoding(generate, given);

  CLI::App& chat = *app.add_subcommand("chat", "Talk with a model; /help lists the commands and keys");
  add_model(chat, given)->default_str(default_chat_model);
  chat.add_option("--system", given.system, "The system message");
  add_number(chat, "--max-context-length", given.max_context_length, "Leave out the oldest turns past this many tokens")
      ->check(CLI::PositiveNumber);
  chat.add_flag("--no-history", given.no_history, "Neither read nor write the file of earlier messages");
  add_decoding(chat, given);

  CLI::App& serve = *app.add_subcommand("serve", "Answer requests of OpenAI's API over HTTP");
  add_model(serve, given)->required();
  add_serving(serve, given.serving);
  add_batching(serve, given);
  add_running(serve, given);
  add_plain_content(serve, given);
  add_speculation(serve, given);

  CLI::App& pack = *app.add_subcommand("pack", "Round a model's weights once, into a folder that loads at once");
  add_model(pack, given)->required();
  add_packing(pack, given.packing);
  add_adapter_and_threads(pack, given);

  CLI::App& score =
      add_line_command(app, given, "score", "Give the log-probabilities of continuations", "prompt and continuation");
  add_running(score, given);
  CLI::App& tokenize =
      add_line_command(app, given, "tokenize", "Encode texts, and decode them again", "text or messages");
  add_plain_content(tokenize, given);
  CLI::App& match = add_line_command(app, given, "match", "Try texts against grammars",
                                     "texts, and json_schema, kbnf, gbnf or regex");
  add_strict_schema(match, given);
  app.add_subcommand("options", "List what --options takes");

  try {
    app.parse(argc, argv);
    if (chat && given.model.empty()) given.model = default_chat_model;
    if (generate && given.prompts.empty() && !given.input) throw CLI::RequiredError("--prompt or --input");
    if (generate) return generator(given);
    if (chat) return cli::chat(given);
    if (serve) return cli::serve(given);
    if (pack) return cli::pack(given);
    if (score) return cli::score(given);
    if (tokenize) return cli::tokenize(given);
    if (match) return cli::match(given);
    cli::write(cli::option_help());
    return cli::success;
  } catch (const CLI::ParseError& error) {
    return explain(app, error);
  }
} catch (const std::exception& error) {
  cli::write_note(cli::complaint(error.what()));
  return cli::failed;
}
