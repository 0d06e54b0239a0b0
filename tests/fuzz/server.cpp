// The server, from the bytes on its socket up to the call of the model.

#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <gradus/grammar/reply_grammar.hpp>
#include <gradus/server/api/api.hpp>

#include "grammars.hpp"

namespace {

using namespace gradus;
using namespace fuzz;

/// It checks a request's options and follows its grammar, and then says that it is busy.
class busy_pipeline final : public detail::served_pipeline {
 public:
  busy_pipeline() : served_pipeline(small_facts()) {}

  void check(const generation_options& options) const override {
    (void)detail::resolve_options(options, {}, {0}, facts.traits.vocabulary_bound);
  }

  text_ticket<ticket> submit(const std::vector<token_id>& prompt, const generation_options& /*options*/,
                             const detail::reply_plan& plan, const detail::request_listeners& /*with*/) const override {
    if (plan.grammar) walk(*plan.grammar, prompt.size());
    detail::fail(failure_code::busy, "busy");
  }

  ticket dictate(const std::vector<token_id>& /*text*/, const generation_options& /*options*/,
                 const std::stop_token& /*cancel*/) const override {
    detail::fail(failure_code::busy, "busy");
  }

  [[nodiscard]] backend_status status() const override { return {}; }

 private:
  static detail::model_facts small_facts() {
    const vocabulary& pieces = small_index().vocabulary();
    const tokenizer words(pieces,
                          [first = static_cast<token_id>(pieces.size() - 256)](std::string_view text, encode_options) {
                            std::vector<token_id> ids;
                            for (const unsigned char byte : text) ids.push_back(first + byte);
                            return ids;
                          });
    detail::model_traits traits{};
    traits.position_limit = traits.longest_row = 2048;
    traits.vocabulary_bound = std::ssize(pieces);
    const chat_template chat(read_text_file(GRADUS_TESTS_DIR "/server/tools.jinja"));
    return {words, chat, small_index(), {.eos = {0}}, {}, traits};
  }
};

detail::api::service& routes() {
  static detail::api::service all(
      std::make_unique<busy_pipeline>(),
      {.model_name = "model", .api_key = "key", .allowed_origins = {"https://page.example"}});
  return all;
}

/// No request may be the cause of a 5xx.
class checking_client final : public detail::http_client {
 public:
  void send(detail::http_response whole) override { require(whole.status < 500 && nlohmann::json::accept(whole.body)); }
  void begin_stream(detail::http_response head) override { require(head.status == 200); }
  void write(std::string more) override { require(more.starts_with("data: ") && more.find('\n') == more.size() - 2); }
  [[nodiscard]] std::stop_token gone() const override { return {}; }
};

void post_body(std::string_view text) {
  checking_client client;
  for (const char* path : {"/v1/chat/completions", "/v1/completions", "/tokenize", "/detokenize"})
    routes().answer({.method = "POST", .path = path, .body = std::string(text)}, client);
}

/// Sends the input to a listener of this process, which must close the connection in the end.
void send_bytes(std::string_view text) {
  using boost::asio::ip::tcp;
  static detail::http_listener listener("127.0.0.1", 0, {1024, 64, std::chrono::seconds(60)}, routes());
  static const std::jthread listening([](const std::stop_token& stop) { listener.run(stop); });
  static boost::asio::io_context context;
  tcp::socket socket(context);
  socket.connect({boost::asio::ip::address_v4::loopback(), listener.port()});
  boost::asio::write(socket, boost::asio::buffer(text));
  boost::system::error_code ended;
  socket.shutdown(tcp::socket::shutdown_send, ended);  // NOLINT(bugprone-unused-return-value)
  std::string response;
  boost::asio::read(socket, boost::asio::dynamic_buffer(response), ended);
  require(response.empty() || (response.starts_with("HTTP/1.1 ") && !response.starts_with("HTTP/1.1 500")));
}

/// A chat's past calls, tools and schema, in each format of reply.
void read_tools(std::string_view text) try {
  const reply_format format = format_numbered(text.size());
  auto body = detail::api::fields::of_body(text);
  (void)detail::message_converter(format, text.size() % 16 < 8)(body.take("messages"));
  const reply_options rules = detail::api::take_reply_options(body);
  walk(reply_grammar(format, rules), text.size());
} catch (const detail::api::refusal& refusal) {
  require(refusal.status == 400);
}

const named_targets server_targets{{"requests", post_body}, {"tools", read_tools}, {"http", send_bytes}};

}  // namespace
