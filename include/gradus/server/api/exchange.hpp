#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include <gradus/pipeline/reply/planner.hpp>
#include <gradus/server/api/guards.hpp>
#include <gradus/server/api/metrics.hpp>
#include <gradus/server/served_pipeline.hpp>

namespace gradus::detail::api {

/// What all requests share.
struct context {
  const served_pipeline& model;
  const server_options& options;
  const reply_planner& planner;
  api::metrics& metrics;
};

inline http_response json_response(const json& body, int status = 200) {
  http_response response{status, "application/json", text_of(body)};
  if (status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (status == 429 || status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

/// One request's response. A stream begins only with its first event, so that a failure before that has its status.
class exchange {
 public:
  exchange(const context& shared, const http_request& request, http_client& client)
      : shared_(shared), request_(request), client_(client) {}

  [[nodiscard]] std::stop_token cancellation() const { return client_.gone(); }

  void send(http_response whole) {
    count(whole.status);
    add_origin_headers(whole, request_, shared_.options);
    client_.send(std::move(whole));
  }

  void send_event(const json& event) {
    if (!std::exchange(is_streaming_, true)) {
      http_response head{.content_type = "text/event-stream", .headers = {{"Cache-Control", "no-cache"}}};
      add_origin_headers(head, request_, shared_.options);
      client_.begin_stream(std::move(head));
    }
    client_.write(concat("data: ", text_of(event), "\n\n"));
  }

  void end_stream() {
    count(200);
    client_.write("data: [DONE]\n\n");
  }

  void send_refusal(const refusal& cause) {
    if (!is_streaming_) return send(json_response(cause.body(), cause.status));
    count(cause.status);
    send_event(cause.body());
  }

  void note_token() { first_token_ = first_token_.value_or(elapsed()); }

 private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] double elapsed() const { return std::chrono::duration<double>(clock::now() - arrival_).count(); }

  void count(int status) {
    const bool was_left = cancellation().stop_requested();
    shared_.metrics.count_response(was_left ? 499 : status);
    if (first_token_ && status == 200 && !was_left) shared_.metrics.count_times(*first_token_, elapsed());
  }

  const context& shared_;
  const http_request& request_;
  http_client& client_;
  clock::time_point arrival_ = clock::now();
  std::optional<double> first_token_;
  bool is_streaming_ = false;
};

}  // namespace gradus::detail::api
