#pragma once

// A template comes with a downloaded model, so it is a stranger's program. These limits bound its time, memory and
// stack. They sit far above what real templates need.

#include <cstddef>
#include <string>
#include <string_view>

#include <gradus/types/failure.hpp>

namespace gradus::detail::jinja {

inline constexpr std::size_t max_source_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_text_bytes = std::size_t{64} << 20;  ///< The output, and any string on the way.
inline constexpr std::size_t max_name_bytes = 256;
inline constexpr std::size_t max_range_items = 100'000;  ///< As in Jinja's sandbox.
inline constexpr int max_syntax_depth = 64;              ///< Blocks and brackets inside each other.
inline constexpr int max_depth = 256;                    ///< Data, chains of operators, and calls of macros.

/// A step is one expression, statement, pass of a loop or item of a list, or 64 bytes that are read or written.
inline constexpr std::size_t max_steps = 10'000'000;
inline constexpr std::size_t bytes_per_step = 64;

/// Every operation on values pays into this. Rendering never calls out or changes threads, so a count per thread does
/// the job of a parameter on each of them.
inline thread_local std::size_t bytes_of_work = 0;

inline void reset_work() { bytes_of_work = 0; }

inline void spend_bytes(std::size_t count) {
  bytes_of_work += count;
  if (bytes_of_work > max_steps * bytes_per_step) {
    fail(failure_code::limit_exceeded, "the template takes more than ", max_steps, " steps");
  }
}

inline void spend_steps(std::size_t count) { spend_bytes(count * bytes_per_step); }

/// The way to grow a text that may come out much longer than what it is made from.
inline void append(std::string& text, std::string_view more) {
  if (text.size() + more.size() > max_text_bytes) {
    fail(failure_code::limit_exceeded, "a text grows past ", max_text_bytes >> 20, " MiB");
  }
  spend_bytes(more.size() + 8);
  text += more;
}

inline void check_depth(int depth, int limit, std::string_view what) {
  if (depth > limit) fail(failure_code::limit_exceeded, what, " nested more than ", limit, " levels deep");
}

/// Counts one level of a recursion for as long as it lives.
class depth_guard {
 public:
  depth_guard(int& depth, int limit, std::string_view what) : depth_(depth) {
    check_depth(depth + 1, limit, what);
    ++depth_;
  }
  depth_guard(const depth_guard&) = delete;
  depth_guard& operator=(const depth_guard&) = delete;
  ~depth_guard() { --depth_; }

 private:
  int& depth_;
};

/// For what Jinja can do and this subset cannot.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... construct) {
  fail(failure_code::unsupported, construct..., " is not supported");
}

}  // namespace gradus::detail::jinja
