#pragma once

#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace cli {

/// While this lives, the terminal puts marks around pasted text. It gets its modes back whenever the shell gets it: at
/// the end, at a signal, and for the time of a suspension. A program makes one at most.
class terminal_guard {
 public:
  /// `screen` is a descriptor that writes to the terminal of standard input.
  explicit terminal_guard(int screen) {
    const char* kind = std::getenv("TERM");
    if (kind == nullptr || kind != std::string_view("dumb")) marking_screen = screen;
    ::tcgetattr(STDIN_FILENO, &original);
    is_held = 1;
    std::at_quick_exit(give_back);
    for (const int signal : {SIGHUP, SIGQUIT, SIGABRT, SIGPIPE, SIGTERM, SIGTSTP}) {
      struct sigaction old{};
      if (::sigaction(signal, nullptr, &old) == 0 && old.sa_handler == SIG_DFL) heed(signal);
    }
    mark_pastes(true);
  }

  terminal_guard(const terminal_guard&) = delete;
  terminal_guard& operator=(const terminal_guard&) = delete;

  ~terminal_guard() {
    give_back();
    is_held = 0;
  }

 private:
  static void mark_pastes(bool on) {
    const std::string_view request = on ? "\033[?2004h" : "\033[?2004l";
    if (marking_screen >= 0 && ::write(marking_screen, request.data(), request.size()) < 0) marking_screen = -1;
  }

  static void give_back() {
    if (is_held == 0) return;
    mark_pastes(false);
    ::tcsetattr(STDIN_FILENO, TCSANOW, &original);
  }

  static void heed(int signal) {
    struct sigaction action{};
    action.sa_handler = leave;
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER | SA_RESTART);
    ::sigaction(signal, &action, nullptr);
  }

  static void leave(int signal) {
    const int error_number = errno;
    termios modes{};
    ::tcgetattr(STDIN_FILENO, &modes);
    give_back();
    std::raise(signal);  // It has its default action again, so this returns only after a suspension.
    if (is_held != 0) {
      heed(signal);
      ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
      mark_pastes(true);
    }
    errno = error_number;
  }

  static inline termios original{};
  static inline volatile std::sig_atomic_t marking_screen = -1;
  static inline volatile std::sig_atomic_t is_held = 0;
};

}  // namespace cli
