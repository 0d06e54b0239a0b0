#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "gradus masks scores with -infinity and detects NaN: build without -ffinite-math-only and -ffast-math"
#endif

namespace gradus {

/// Why a call failed. Codes are only ever added, at the end.
enum class failure_code {
  shape_mismatch = 1,  ///< Sizes or numbers of axes that must agree do not.
  dtype_mismatch,      ///< The wrong dtype, or a scalar that does not fit one.
  device_mismatch,     ///< A tensor is on the wrong device.
  device_unavailable,  ///< A GPU is missing, was not compiled in, or has failed.
  invalid_argument,    ///< A value out of its range, or arguments that do not go together.
  out_of_range,        ///< An index, a token id or a position that does not exist.
  invalid_scores,      ///< Scores that hold a NaN, or leave no token to choose.
  limit_exceeded,      ///< Input past a documented limit, or a full cache.
  not_found,           ///< A file, a model or a part of one does not exist.
  io,                  ///< Reading or writing a file failed.
  bad_format,          ///< A file or a text that breaks the rules of its format.
  unsupported,         ///< Valid input that asks for something gradus lacks.
  network,             ///< The Hub could not be reached, or its answer is of no use.
  access_denied,       ///< A model is gated, or the Hub refuses the token.
  cancelled,           ///< The caller asked to stop, or a backend was shut down.
  busy,                ///< A backend's queue is full. The same request may succeed later.
  foreign,  ///< Another kind of exception, from a callback, a step or a model, that a backend turned into a value.
};

/// The one exception that gradus throws. The message starts with the operation or the file, and gives the values.
class failure : public std::runtime_error {
 public:
  /// For your own steps and models to throw too.
  failure(failure_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  /// The kind of failure. Test this, since the text of `what()` may change.
  [[nodiscard]] failure_code code() const noexcept { return code_; }

 private:
  failure_code code_;
};

namespace detail {

template <class Number>
[[gnu::cold, gnu::noinline]] void append_number(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr - digits.data());
}

template <class Part>
[[gnu::cold]] void append_text(std::string& text, const Part& part) {
  if constexpr (std::same_as<Part, char>) {
    text += part;
  } else if constexpr (std::same_as<Part, bool>) {
    text += part ? "true" : "false";
  } else if constexpr (std::is_integral_v<Part>) {
    append_number(text, std::conditional_t<std::is_signed_v<Part>, std::int64_t, std::uint64_t>{part});
  } else if constexpr (std::is_arithmetic_v<Part>) {
    append_number(text, part);
  } else if constexpr (std::convertible_to<const Part&, std::string_view>) {
    text += std::string_view(part);
  } else if constexpr (requires { part.string(); }) {
    text += part.string();
  } else {
    text += to_string(part);
  }
}

/// A reference to anything that `append_text` takes. Erasing the type keeps each message down to a table and a call,
/// which matters to the compile time of every program.
class text_part {
 public:
  text_part(const char* literal) noexcept
      : part_(literal), append_([](std::string& text, const void* part) { text += static_cast<const char*>(part); }) {}

  template <class Part>
    requires(!std::convertible_to<const Part&, const char*>)
  text_part(const Part& part) noexcept
      : part_(&part),
        append_([](std::string& text, const void* erased) { append_text(text, *static_cast<const Part*>(erased)); }) {}

  void append_to(std::string& text) const { append_(text, part_); }

 private:
  const void* part_;
  void (*append_)(std::string&, const void*);
};

[[gnu::noinline]] inline std::string join_text(std::initializer_list<text_part> parts) {
  std::string text;
  for (const text_part& part : parts) part.append_to(text);
  return text;
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_failure(failure_code code,
                                                                 std::initializer_list<text_part> parts) {
  throw failure(code, join_text(parts));
}

/// Joins texts, numbers, paths and anything with a `to_string`. GCC 12 has no `std::format`, and nvcc rejects fmt 9.
template <class... Parts>
[[gnu::always_inline]] inline std::string concat(const Parts&... parts) {
  return join_text({text_part(parts)...});
}

template <class... Parts>
[[noreturn, gnu::always_inline]] inline void fail(failure_code code, const Parts&... parts) {
  throw_failure(code, {text_part(parts)...});
}

}  // namespace detail
}  // namespace gradus
