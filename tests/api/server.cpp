// A server, and what each of its options does.

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <stop_token>
#include <string>
#include <thread>

#include <gradus/server.hpp>

#include "support/catch.hpp"

namespace api_0_2::serving {

using namespace gradus;
using json = nlohmann::ordered_json;

/// A connection to a server of this test.
class connection {
 public:
  explicit connection(const server& to) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(to.port());
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const timeval patience{.tv_sec = 30, .tv_usec = 0};
    REQUIRE(::setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    REQUIRE(::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;
  ~connection() { ::close(socket_); }

  /// Sends a text, and reads until the server closes the connection.
  [[nodiscard]] std::string exchange(const std::string& request) const {
    CHECK(::send(socket_, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request));
    std::string response;
    std::array<char, 4096> part{};
    ssize_t count = 0;
    while ((count = ::recv(socket_, part.data(), part.size(), 0)) > 0) response.append(part.data(), count);
    CHECK((count == 0 || errno != EAGAIN));
    return response;
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
};

inline std::string chat_request(const std::string& headers, const std::string& fields = "") {
  const std::string body = R"({"messages": [{"role": "user", "content": "<s>"}])" + fields + "}";
  return "POST /v1/chat/completions HTTP/1.1\r\nConnection: close\r\nContent-Type: application/json\r\n" + headers +
         "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

inline int status_of(const std::string& response) { return std::stoi(response.substr(9, 3)); }

inline json body_of(const std::string& response) { return json::parse(response.substr(response.find("\r\n\r\n"))); }

/// The tiny Llama. Token 3 is the special `<s>`, token 6 is `b`, and any other byte is read as token 5.
inline pipeline<> tiny_pipeline() {
  std::vector<std::string> pieces(67, "a");
  pieces[3] = "<s>";
  pieces[6] = "b";
  const auto encode = [](std::string_view text, encode_options options) {
    return text == "<s>" && options.parse_special_tokens ? std::vector{3} : std::vector(text.size(), 5);
  };
  return {auto_model<>::load(GRADUS_TESTS_DIR "/parity/checkpoints/llama"),
          tokenizer(vocabulary(pieces, std::vector{3}), encode)};
}

inline std::jthread running(server& listener) {
  return std::jthread([&listener](const std::stop_token& stop) { listener.run(stop); });
}

TEST_CASE("0.2: a server answers as its options say") {
  const pipeline<> model = tiny_pipeline();
  server_options options{.model_name = "tiny",
                         .host = "127.0.0.1",
                         .port = 0,
                         .api_key = "key",
                         .allowed_origins = {"https://page.example"},
                         .allowed_hosts = {"box.example"},
                         .max_body_bytes = 100,
                         .max_choices = 2,
                         .backend = {.max_batch = 2},
                         .defaults = {.max_new_tokens = 2},
                         .chat_template = chat_template("{{ messages[0].content }}"),
                         .plain_content = false,
                         .drafts_forced_text = false};
  server first(model, options, {.processor = sequence_bias({{{6}, 99}})});
  server moved = std::move(first);
  options.port = moved.port();
  CHECK_FAILS(server(model, options), network, "cannot listen");

  const std::jthread thread = running(moved);
  const auto ask = [&](const std::string& headers, const std::string& fields = "") {
    return connection(moved).exchange(chat_request(headers, fields));
  };
  const std::string allowed = "Host: box.example\r\nAuthorization: Bearer key";
  const json answer = body_of(ask(allowed));
  CHECK((answer.at("model") == "tiny" && answer.at("choices").at(0).at("message").at("content") == "bb"));
  CHECK(answer.at("usage").at("prompt_tokens") == 1);
  CHECK(status_of(ask("Host: box.example\r\nAuthorization: Bearer other")) == 401);
  CHECK(status_of(ask("Host: other.example\r\nAuthorization: Bearer key")) == 403);
  CHECK(status_of(ask(allowed + "\r\nOrigin: https://page.example")) == 200);
  CHECK(status_of(ask(allowed + "\r\nOrigin: https://other.example")) == 403);
  CHECK(status_of(ask(allowed, std::string(60, ' '))) == 413);
  CHECK(status_of(ask(allowed, R"(, "temperature": 1, "n": 2)")) == 200);
  CHECK(status_of(ask(allowed, R"(, "temperature": 1, "n": 3)")) == 400);
}

TEST_CASE("0.2: a server bounds its connections, and keeps content plain") {
  const pipeline<> model = tiny_pipeline();
  const std::string request = chat_request("Host: localhost");
  const server_options options{.port = 0,
                               .max_connections = 1,
                               .defaults = {.max_new_tokens = 1},
                               .chat_template = chat_template("{{ messages[0].content }}")};
  server narrow(model, options);
  const std::jthread thread = running(narrow);
  const connection first(narrow);
  CHECK(status_of(connection(narrow).exchange(request)) == 503);
  CHECK(body_of(first.exchange(request)).at("usage").at("prompt_tokens") == 3);

  server impatient(model, {.port = 0, .idle_timeout = std::chrono::milliseconds(50)});
  const std::jthread other_thread = running(impatient);
  const std::string response = connection(impatient).exchange("POST /v1/completions HTTP/1.1\r\n");
  CHECK((response.empty() || status_of(response) == 408));
}

}  // namespace api_0_2::serving
