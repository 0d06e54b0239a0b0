#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include <curl/curl.h>

#include <gradus/io/hub/names.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

/// An absolute HTTP or HTTPS address. libcurl parses it, so `origin` is the place that libcurl will connect to.
struct url {
  std::string text;
  std::string origin;  ///< Scheme, host and port. Messages show only this: the rest may hold a signature.
  std::string path{};  ///< Of an address that was parsed. It is still percent-encoded.

  /// Reads `reference` as a browser on the page `base` would. Any other scheme, such as file:, gives nothing.
  static std::optional<url> parse(const std::string& reference, const url* base = nullptr) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
    if (!parts) throw std::bad_alloc();
    const auto set = [&](const std::string& text) {
      return curl_url_set(parts.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
    };
    const auto get = [&](CURLUPart part, unsigned flags = 0) {
      char* text = nullptr;
      curl_url_get(parts.get(), part, &text, flags);
      const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
      return std::string(text != nullptr ? text : "");
    };

    if ((base != nullptr && !set(base->text)) || !set(reference)) return std::nullopt;
    const std::string scheme = get(CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") return std::nullopt;
    return url{get(CURLUPART_URL),
               concat(scheme, "://", lowercase(get(CURLUPART_HOST)), ':', get(CURLUPART_PORT, CURLU_DEFAULT_PORT)),
               get(CURLUPART_PATH)};
  }
};

inline std::string percent_decoded(std::string_view text) {
  int length = 0;
  const std::unique_ptr<char, decltype(&curl_free)> bytes(
      curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &length), curl_free);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), static_cast<std::size_t>(length)};
}

}  // namespace gradus::detail::hub
