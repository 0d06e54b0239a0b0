#pragma once

// HTTP/1.1, as much as an API needs. It knows nothing of models or JSON.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace gradus::detail {

struct http_request {
  std::string method{};
  std::string path{};  ///< Without its query.
  std::optional<std::string> host{};
  std::optional<std::string> origin{};
  std::string authorization{};
  std::string wanted_headers{};  ///< Those that a browser's preflight asks about.
  std::string body{};
};

struct http_response {
  int status = 200;
  std::string content_type{};
  std::string body{};
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// The way back to a client. No call waits for it. A response is one `send`, or `begin_stream` and any `write`s.
class http_client {
 public:
  virtual ~http_client() = default;
  virtual void send(http_response whole) = 0;
  virtual void begin_stream(http_response head) = 0;
  virtual void write(std::string more) = 0;

  /// Stops when the client has gone.
  [[nodiscard]] virtual std::stop_token gone() const = 0;
};

class http_service {
 public:
  virtual ~http_service() = default;

  /// May refuse a request before its body is read. It must not take long.
  virtual std::optional<http_response> screen(const http_request& head) = 0;

  /// The response to a request that breaks the protocol or a limit.
  virtual http_response refuse(const http_request& head, int status, const std::string& reason) = 0;

  /// Runs on a thread of its own.
  virtual void answer(const http_request& request, http_client& client) noexcept = 0;
};

struct http_limits {
  std::size_t body_bytes;
  std::size_t connections;
  std::chrono::duration<double> idle_timeout;
};

/// Listens from its construction on. The service must outlive it.
class http_listener {
 public:
  http_listener(const std::string& host, std::uint16_t port, const http_limits& limits, http_service& service);
  http_listener(const http_listener&) = delete;
  http_listener& operator=(const http_listener&) = delete;
  ~http_listener();

  [[nodiscard]] std::uint16_t port() const;

  /// After `stop` it takes no more requests, and returns once those that run have their responses.
  void run(const std::stop_token& stop);

 private:
  class state;
  class connection;

  std::unique_ptr<state> state_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/server/http.ipp>
#endif
