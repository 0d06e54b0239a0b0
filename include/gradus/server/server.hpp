#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

#include <gradus/server/options.hpp>
#include <gradus/server/served_pipeline.hpp>

namespace gradus {

/// Serves a pipeline by OpenAI's HTTP API, on a backend of its own. It listens from its construction on, and answers
/// while `run` runs.
class server {
 public:
  /// Each request gets a copy of `steps`.
  /// \throws invalid_argument if an option is out of its range.
  /// \throws network if it cannot listen on that address and port.
  template <class Model>
  explicit server(pipeline<Model> served, const server_options& options = {},
                  typename pipeline<Model>::hooks_type steps = {})
      : server(std::make_unique<detail::served_pipeline_of<Model>>(std::move(served), options, std::move(steps)),
               options) {}

  /// Takes over the other's port and model.
  server(server&& other) noexcept;

  /// Takes over the other's port and model.
  server& operator=(server&& other) noexcept;

  /// Closes the port. `run` must have returned.
  ~server();

  /// The port on which it listens, which is the one that it took if it was given 0.
  [[nodiscard]] std::uint16_t port() const;

  /// After `stop` it takes no more requests, and returns once those that it has are answered. Call it once.
  void run(const std::stop_token& stop = {});

 private:
  struct parts;

  server(std::unique_ptr<const detail::served_pipeline> served, const server_options& options);

  std::unique_ptr<parts> parts_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/server/server.ipp>
#endif
