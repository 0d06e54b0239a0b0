#include <cstdlib>

#include "interrupts.hpp"
#include "setup.hpp"

namespace cli {
namespace {

/// A template is given the tokenizer's special tokens, as the model's own would be.
gradus::chat_template read_template(const std::string& path, const engine& model) {
  const gradus::vocabulary& pieces = model.tokenizer().vocabulary();
  const token_list lead = model.tokenizer().encode("");
  const token_list ends = model.end_tokens();
  return gradus::chat_template(gradus::read_text_file(path), {{"bos_token", lead.empty() ? "" : pieces[lead[0]]},
                                                              {"eos_token", ends.empty() ? "" : pieces[ends[0]]}});
}

gradus::server_options server_options_of(const arguments& given) {
  const serving_arguments& own = given.serving;
  gradus::server_options options{.model_name = own.name.value_or(given.model),
                                 .api_key = own.api_key,
                                 .allowed_origins = own.allowed_origins,
                                 .allowed_hosts = own.allowed_hosts,
                                 .defaults = gradus::parse_options(given.options),
                                 .plain_content = given.plain_content.value_or(true),
                                 .drafts_forced_text = own.forced_text.value_or(true)};
  if (const char* key = std::getenv("GRADUS_API_KEY"); key != nullptr && !own.api_key) options.api_key = key;
  options.host = own.host.value_or(options.host);
  options.port = own.port.value_or(options.port);
  options.max_body_bytes = own.max_body_bytes.value_or(options.max_body_bytes);
  options.max_connections = own.max_connections.value_or(options.max_connections);
  options.max_choices = own.max_choices.value_or(options.max_choices);
  if (own.idle_seconds) options.idle_timeout = std::chrono::duration<double>(*own.idle_seconds);
  options.backend.max_batch = static_cast<gradus::index_t>(given.batch_size);
  options.backend.max_queued = own.max_queued.value_or(options.backend.max_queued);
  options.backend.max_cache_bytes = cache_bytes(given);
  options.backend.prefill_tokens = prefill_tokens(given);
  options.backend.threads = given.threads;
  options.backend.use_graphs = options.defaults.use_graphs.value_or(true);
  return options;
}

}  // namespace

exit_status serve(const arguments& given) {
  if (given.stats) throw std::runtime_error("--stats has no effect on serve, whose figures are at /metrics");
  interruptible::listen({SIGINT, SIGTERM});
  const gradus::thread_count threads(given.threads);
  gradus::server_options options = server_options_of(given);
  const std::unique_ptr<engine> model = load(given, options.defaults);
  if (given.serving.chat_template) options.chat_template = read_template(*given.serving.chat_template, *model);
  gradus::server server = model->server(options);

  const interruptible running;
  const bool is_local = options.host.starts_with("127.") || options.host == "localhost" || options.host == "::1";
  if (!is_local && !options.api_key)
    write_note(complaint("warning: there is no API key, so the whole network may call"));
  const std::string host = options.host.find(':') == std::string::npos ? options.host : '[' + options.host + ']';
  write_note("Serving " + options.model_name + " at http://" + host + ':' + std::to_string(server.port()) + "/v1\n");
  server.run(running.token());
  return success;
}

}  // namespace cli
