#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gradus/generation/options/options.hpp>
#include <gradus/serving/options.hpp>
#include <gradus/text/chat_template.hpp>

namespace gradus {

/// The settings of a `server`. Members are only ever added.
struct server_options {
  std::string model_name = "gradus";  ///< As requests give it.
  std::string host = "127.0.0.1";     ///< The address to listen on.
  std::uint16_t port = 8080;          ///< 0 takes a free one.

  std::optional<std::string> api_key{};        ///< If there is one, every route but `/health` needs it.
  std::vector<std::string> allowed_origins{};  ///< The web pages that may call, as `https://example.org`, or `*`.
  std::vector<std::string> allowed_hosts{};    ///< Names for this machine beside `localhost` and `host`, or `*`.

  index_t max_body_bytes = index_t{4} << 20U;  ///< Of one request.
  index_t max_connections = 512;               ///< How many may be open at once.
  index_t max_choices = 64;                    ///< Of one request: its prompts times their samples or beams.

  /// How long a client may take to send a request, or go without reading its response.
  std::chrono::duration<double> idle_timeout = std::chrono::seconds(60);

  backend_options backend{};      ///< A full queue always refuses.
  generation_options defaults{};  ///< For what a request leaves out. They come before the model's own.

  std::optional<gradus::chat_template> chat_template{};  ///< In place of the model's.
  bool plain_content = true;                             ///< As in `chat_options`.
  bool drafts_forced_text = true;                        ///< As in `reply_options`.
};

}  // namespace gradus
