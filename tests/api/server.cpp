// API that is new in 0.2.0.

#include <gradus/server.hpp>

#include "support/catch.hpp"

namespace api_0_2 {

TEST_CASE("0.2: a server listens, and runs until it is stopped") {
  using namespace gradus;
  const tokenizer words(vocabulary({"a", "b"}),
                        [](std::string_view, encode_options) { return std::vector<token_id>{0}; });
  const pipeline<> model(auto_model<>::load(GRADUS_TESTS_DIR "/parity/checkpoints/llama"), words);
  server_options options{.model_name = "model",
                         .host = "127.0.0.1",
                         .port = 0,
                         .api_key = "key",
                         .allowed_origins = {"https://page.example"},
                         .allowed_hosts = {"box.example"},
                         .max_body_bytes = 100,
                         .max_connections = 2,
                         .max_choices = 1,
                         .idle_timeout = std::chrono::seconds(1),
                         .backend = {.max_batch = 2},
                         .defaults = {.max_new_tokens = 1},
                         .chat_template = chat_template("a"),
                         .plain_content = true,
                         .drafts_forced_text = false};
  server first(model, options, {.processor = suppress_tokens({0})});
  server moved = std::move(first);
  options.port = moved.port();
  CHECK_FAILS(server(model, options), network, "cannot listen");

  std::stop_source stop;
  stop.request_stop();
  moved.run(stop.get_token());
}

}  // namespace api_0_2
