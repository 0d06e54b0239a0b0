#pragma once

#include <cstddef>

#include <gradus/server/api/api.hpp>
#include <gradus/server/http.hpp>
#include <gradus/server/server.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail {

inline http_limits checked_limits(const server_options& o) {
  valid("max_body_bytes", o.max_body_bytes, o.max_body_bytes > 0, "positive");
  valid("max_connections", o.max_connections, o.max_connections > 0, "positive");
  valid("max_choices", o.max_choices, o.max_choices > 0, "positive");
  const double seconds = o.idle_timeout.count();
  valid("idle_timeout", seconds, seconds > 0 && seconds <= 86'400, "above 0 and at most a day");
  return {static_cast<std::size_t>(o.max_body_bytes), static_cast<std::size_t>(o.max_connections), o.idle_timeout};
}

}  // namespace detail

struct server::parts {
  parts(std::unique_ptr<const detail::served_pipeline> served, const server_options& options)
      : routes(std::move(served), options),
        listener(options.host, options.port, detail::checked_limits(options), routes) {}

  detail::api::service routes;
  detail::http_listener listener;
};

GRADUS_DEFINITION server::server(std::unique_ptr<const detail::served_pipeline> served, const server_options& options)
    : parts_(std::make_unique<parts>(std::move(served), options)) {}

GRADUS_DEFAULTED server::server(server&& other) noexcept = default;
GRADUS_DEFAULTED server& server::operator=(server&& other) noexcept = default;
GRADUS_DEFAULTED server::~server() = default;

GRADUS_DEFINITION std::uint16_t server::port() const { return parts_->listener.port(); }
GRADUS_DEFINITION void server::run(const std::stop_token& stop) { parts_->listener.run(stop); }

}  // namespace gradus
