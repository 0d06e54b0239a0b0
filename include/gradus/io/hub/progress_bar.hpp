#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include <gradus/io/hub/options.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::hub {

/// A callable for `options::on_progress` that draws on standard error. On a terminal it redraws one line a file.
/// Elsewhere it writes plain lines: one when a file is done, and one every few seconds until then.
class progress_bar {
 public:
  void operator()(const progress& now) {
    if (is_disabled_) return;
    const clock::time_point time = clock::now();
    if (now.file != file_) {
      file_ = now.file;
      last_drawn_ = is_terminal_ ? clock::time_point() : time;
    }
    const bool is_done = now.done == now.total;
    if (!is_done && time - last_drawn_ < (is_terminal_ ? terminal_interval : log_interval)) return;
    last_drawn_ = time;

    // The cursor rests at the start of an unfinished line, so that an error message overwrites the bar.
    const std::string line = is_terminal_ ? detail::concat("\033[K", bar(now), is_done ? '\n' : '\r')
                                          : detail::concat(now.file, ": ", amounts(now), '\n');
    std::fputs(line.c_str(), stderr);
    std::fflush(stderr);
  }

 private:
  using clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds terminal_interval{100};
  static constexpr std::chrono::milliseconds log_interval{5000};

  static std::string in_units(std::uint64_t bytes) {
    if (bytes < 1000) return detail::concat(bytes, " B");
    constexpr std::array units{" kB", " MB", " GB", " TB"};
    std::size_t unit = 0;
    std::uint64_t tenths = bytes / 100;
    for (; tenths >= 10'000 && unit + 1 < units.size(); ++unit) tenths /= 1000;
    return detail::concat(tenths / 10, '.', tenths % 10, units[unit]);
  }

  /// How many of `parts` equal parts are done.
  static std::size_t share(const progress& now, std::size_t parts) {
    if (now.done >= now.total) return now.done == now.total ? parts : 0;
    return static_cast<std::size_t>(static_cast<double>(now.done) / static_cast<double>(now.total) *
                                    static_cast<double>(parts));
  }

  static std::string amounts(const progress& now) {
    if (now.done >= now.total) return in_units(now.done);
    return detail::concat(in_units(now.done), " of ", in_units(now.total), " (", share(now, 100), "%)");
  }

  /// Cut to the terminal's width, because a line that wraps cannot be redrawn.
  static std::string bar(const progress& now) {
    constexpr std::size_t cells = 16;
    constexpr std::size_t name_width = 32;
    std::string name(now.file);
    name.resize(name_width, ' ');
    const std::size_t filled = share(now, cells);
    const std::string line =
        detail::concat(name, " [", std::string(filled, '#'), std::string(cells - filled, '.'), "] ", amounts(now));

    winsize window{};
    const bool has_width = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    return line.substr(0, has_width ? window.ws_col - 1U : line.size());
  }

  bool is_disabled_ = detail::hub::flag_variable({"HF_HUB_DISABLE_PROGRESS_BARS"});
  bool is_terminal_ = ::isatty(STDERR_FILENO) == 1 && detail::hub::variable({"TERM"}) != "dumb";
  std::string file_;
  clock::time_point last_drawn_;
};

}  // namespace gradus::hub
