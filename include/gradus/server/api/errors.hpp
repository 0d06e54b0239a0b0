#pragma once

#include <exception>
#include <new>
#include <string>

#include <nlohmann/json.hpp>

#include <gradus/types/failure.hpp>

namespace gradus::detail::api {

using json = nlohmann::ordered_json;

/// A message may quote a request, and a token may be half a character. Neither may break the response.
inline std::string text_of(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

/// A request that gets no answer, as the API words it. It is thrown, and caught before it leaves the server.
struct refusal {
  int status;
  std::string message;
  std::string param{};
  std::string code{};

  [[nodiscard]] json body() const {
    const auto or_null = [](const std::string& text) { return text.empty() ? json() : json(text); };
    const char* type = status == 429 ? "rate_limit_error" : status < 500 ? "invalid_request_error" : "server_error";
    return {{"error", {{"message", message}, {"type", type}, {"param", or_null(param)}, {"code", or_null(code)}}}};
  }
};

template <class... Parts>
[[noreturn]] void reject(const std::string& param, const Parts&... parts) {
  throw refusal{400, concat(param, ": ", parts...), param};
}

/// Clients repeat a request after a 429 or a 5xx, so whatever the request itself causes is a 400.
inline int status_of(failure_code code) {
  switch (code) {
    case failure_code::busy: return 429;
    case failure_code::cancelled: return 503;
    case failure_code::invalid_argument:
    case failure_code::out_of_range:
    case failure_code::invalid_scores:
    case failure_code::limit_exceeded:
    case failure_code::bad_format:
    case failure_code::unsupported: return 400;
    default: return 500;
  }
}

/// The exception that is being handled.
inline refusal current_refusal() {
  try {
    throw;
  } catch (const refusal& error) {
    return error;
  } catch (const failure& error) {
    return {status_of(error.code()), error.what()};
  } catch (const std::bad_alloc&) {
    return {503, "there is not enough memory"};
  } catch (const std::exception& error) {
    return {500, error.what()};
  }
}

}  // namespace gradus::detail::api
