#pragma once

// The environment variables of huggingface_hub, with its order of precedence. They are read anew by each call.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include <gradus/io/hub/names.hpp>
#include <gradus/io/text_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

/// The value of the first of these variables that is set and not empty.
inline std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

inline bool flag_variable(std::initializer_list<const char*> names) {
  const std::string value = lowercase(variable(names).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

/// The number that a text starts with.
inline std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

/// Capped at a day, because libcurl refuses a timeout whose milliseconds overflow an int.
inline std::chrono::seconds timeout_variable(const char* name) {
  const std::uint64_t seconds = leading_number(variable({name}).value_or("")).value_or(0);
  return std::chrono::seconds(seconds == 0 ? 10 : std::min<std::uint64_t>(seconds, 86'400));
}

/// Expands a leading `~`, `$NAME` and `${NAME}`. As in Python, a variable that is not set stays as it is written.
inline std::filesystem::path expanded(std::string path) {
  if (path == "~" || path.starts_with("~/")) {
    const auto home = variable({"HOME"});
    if (!home) fail(failure_code::not_found, path, ": HOME is not set; set HF_HOME to a folder for the model cache");
    path.replace(0, 1, *home);
  }
  for (std::size_t dollar = path.find('$'); dollar != std::string::npos;) {
    const bool braced = path[dollar + 1] == '{';
    const std::size_t start = dollar + (braced ? 2 : 1);
    std::size_t end = start;
    while (is_word_character(path[end])) ++end;
    const char* value = std::getenv(path.substr(start, end - start).c_str());
    if (value != nullptr && (!braced || path[end] == '}')) {
      path.replace(dollar, end - dollar + (braced ? 1 : 0), value);
      end = dollar + std::string_view(value).size();
    }
    dollar = path.find('$', end);
  }
  return path;
}

inline std::string home_folder() {
  return variable({"HF_HOME"}).value_or(variable({"XDG_CACHE_HOME"}).value_or("~/.cache") + "/huggingface");
}

inline std::filesystem::path cache_folder() {
  return expanded(variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}).value_or(home_folder() + "/hub"));
}

/// Empty if there is none. A token file that cannot be reached counts as none: public models need no token.
inline std::string access_token() {
  if (flag_variable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return {};
  std::string token(trimmed(variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("")));
  try {
    if (token.empty()) {
      token = trimmed(read_text_file(expanded(variable({"HF_TOKEN_PATH"}).value_or(home_folder() + "/token"))));
    }
  } catch (const failure& error) {
    if (error.code() == failure_code::bad_format) throw;
  }
  if (std::ranges::any_of(token, is_control)) {
    fail(failure_code::invalid_argument, "hub::resolve: the access token holds a line break or a control character");
  }
  return token;
}

inline std::string endpoint_url() {
  return std::string(trimmed(variable({"HF_ENDPOINT"}).value_or("https://huggingface.co"), "/ "));
}

/// Proxies are not here, because libcurl reads their variables itself. The certificate variables it does not read.
struct network_settings {
  std::chrono::seconds metadata_timeout = timeout_variable("HF_HUB_ETAG_TIMEOUT");
  std::chrono::seconds stall_timeout = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT");
  std::optional<std::string> certificate_file = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
  std::optional<std::string> certificate_folder = variable({"SSL_CERT_DIR"});
};

}  // namespace gradus::detail::hub
