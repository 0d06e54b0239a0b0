#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "gradus masks scores with -infinity and detects NaN: build without -ffinite-math-only and -ffast-math"
#endif

namespace gradus {

/// Why a call failed. Codes are only ever added, at the end.
enum class failure_code {
  shape_mismatch = 1,
  dtype_mismatch,
  device_mismatch,
  device_unavailable,
  invalid_argument,
  out_of_range,    ///< An index, a token id or a position that does not exist.
  invalid_scores,  ///< Scores that hold a NaN, or leave no token to choose.
  limit_exceeded,  ///< Input past a documented limit, or a full cache.
  not_found,
  io,
  bad_format,   ///< A file or a text that breaks the rules of its format.
  unsupported,  ///< Valid input that asks for something gradus lacks.
  network,
  access_denied,
  cancelled,
};

/// The one exception that gradus throws. The message starts with the operation or the file, and gives the values.
class failure : public std::runtime_error {
 public:
  failure(failure_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] failure_code code() const noexcept { return code_; }

 private:
  failure_code code_;
};

namespace detail {

template <class Part>
void append_text(std::string& text, const Part& part) {
  if constexpr (std::same_as<Part, char>) {
    text += part;
  } else if constexpr (std::same_as<Part, bool>) {
    text += part ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<Part>) {
    std::array<char, 32> digits{};
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), part).ptr);
  } else if constexpr (std::convertible_to<const Part&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (requires { part.string(); }) {
    text += part.string();
  } else {
    text += to_string(part);
  }
}

/// Joins texts, numbers, paths and anything with a `to_string`. GCC 12 has no `std::format`, and nvcc rejects fmt 9.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  (append_text(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(failure_code code, const Parts&... parts) {
  throw failure(code, concat(parts...));
}

}  // namespace detail
}  // namespace gradus
