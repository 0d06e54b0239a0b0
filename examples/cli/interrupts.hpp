#pragma once

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

#include "arguments.hpp"

namespace cli {

/// While this lives, Ctrl-C requests its token's stop. At any other time, or a second time, it ends the program.
class interruptible {
 public:
  /// Call this before any other thread is started: they inherit the blocked signal, and one thread waits for it.
  static void listen(std::initializer_list<int> heeded = {SIGINT}) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : heeded) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::thread([signals] {
      for (int signal = 0; sigwait(&signals, &signal) == 0;) {
        const std::lock_guard lock(mutex);
        if (current != nullptr && current->request_stop()) continue;
        std::fputs(farewell.c_str(), stderr);
        std::quick_exit(interrupted);
      }
    }).detach();
  }

  /// What to write to standard error if Ctrl-C ends the program.
  static void on_exit_say(std::string text) {
    const std::lock_guard lock(mutex);
    farewell = std::move(text);
  }

  interruptible() { point_at(&source_); }
  interruptible(const interruptible&) = delete;
  interruptible& operator=(const interruptible&) = delete;
  ~interruptible() { point_at(nullptr); }

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  static void point_at(std::stop_source* source) {
    const std::lock_guard lock(mutex);
    current = source;
  }

  static inline std::mutex mutex;
  static inline std::stop_source* current = nullptr;
  static inline std::string& farewell = *new std::string;  // The listener outlives every static object.
  std::stop_source source_;
};

}  // namespace cli
