#pragma once

// Who may call. A server on loopback can still be reached by any web page that its user opens: directly, which the
// page's origin shows, or through a name that the page's owner points at this machine, which the host shows.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/server/api/errors.hpp>
#include <gradus/server/http.hpp>
#include <gradus/server/options.hpp>

namespace gradus::detail::api {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

inline bool is_among(std::string_view name, const std::vector<std::string>& allowed) {
  return std::ranges::any_of(
      allowed, [&](const std::string& each) { return each == "*" || lower_case(each) == lower_case(name); });
}

/// An address is nobody's to point elsewhere, so any may be used.
inline bool is_own_host(std::string_view host, const server_options& options) {
  const std::string_view name = host.substr(0, host.find(':'));
  const bool is_address = host.starts_with('[') || name.find_first_not_of("0123456789.") == std::string_view::npos;
  return is_address || is_among(name, {"localhost", options.host}) || is_among(name, options.allowed_hosts);
}

/// Its time tells nothing of where a guess first differs.
inline bool carries_key(std::string_view authorization, std::string_view key) {
  constexpr std::string_view scheme = "bearer ";
  if (lower_case(authorization.substr(0, scheme.size())) != scheme) return false;
  const std::string_view guess = authorization.substr(scheme.size());
  std::size_t differences = guess.size() ^ key.size();
  for (std::size_t i = 0; i < guess.size(); ++i)
    differences |= static_cast<unsigned char>(guess[i] ^ key[i % key.size()]);
  return differences == 0;
}

inline std::optional<refusal> refusal_of_caller(const http_request& head, const server_options& options) {
  if (head.host && !is_own_host(*head.host, options))
    return refusal{403, concat("the host name '", *head.host, "' is not among the allowed hosts"), "",
                   "host_not_allowed"};
  if (head.origin && !is_among(*head.origin, options.allowed_origins)) {
    return refusal{403, concat("the origin '", *head.origin, "' is not among the allowed origins"), "",
                   "origin_not_allowed"};
  }
  const bool is_open = !options.api_key || head.method == "OPTIONS" || head.path == "/health";
  if (!is_open && !carries_key(head.authorization, *options.api_key))
    return refusal{401, "the API key is missing or wrong; send it as 'Authorization: Bearer KEY'", "",
                   "invalid_api_key"};
  return std::nullopt;
}

/// Lets a page of an allowed origin read the response.
inline void add_origin_headers(http_response& response, const http_request& request, const server_options& options) {
  if (!request.origin || !is_among(*request.origin, options.allowed_origins)) return;
  response.headers.insert(response.headers.end(),
                          {{"Access-Control-Allow-Origin", *request.origin}, {"Vary", "Origin"}});
  if (request.method != "OPTIONS") return;
  response.headers.insert(response.headers.end(), {{"Access-Control-Allow-Methods", "GET, POST"},
                                                   {"Access-Control-Allow-Headers", request.wanted_headers},
                                                   {"Access-Control-Max-Age", "600"}});
}

}  // namespace gradus::detail::api
