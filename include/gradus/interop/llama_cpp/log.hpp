#pragma once

// llama.cpp prints to standard error, and gives the cause of a failure nowhere else.

#include <mutex>
#include <string>
#include <utility>

#include <llama.h>

namespace gradus::detail::llama_cpp {

inline thread_local std::string logged_errors;

/// Its logger is one for the whole process.
inline void capture_log() {
  static std::once_flag once;
  const auto note = [](ggml_log_level level, const char* text, void* /*user_data*/) {
    if (constexpr std::size_t enough = 2000; level != GGML_LOG_LEVEL_ERROR || logged_errors.size() > enough) return;
    logged_errors.append(": ").append(text);
    if (logged_errors.back() == '\n') logged_errors.pop_back();
  };
  std::call_once(once, [&] { llama_log_set(note, nullptr); });
}

/// What this thread's calls have reported, as the end of a message.
inline std::string take_errors() { return std::exchange(logged_errors, {}); }

}  // namespace gradus::detail::llama_cpp
