#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>

#include <gradus/io/hub/progress_bar.hpp>
#include <gradus/io/hub/settings.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail::hub {

inline std::string in_units(std::uint64_t bytes) {
  if (bytes < 1000) return concat(bytes, " B");
  constexpr std::array units{" kB", " MB", " GB", " TB"};
  std::size_t unit = 0;
  std::uint64_t tenths = bytes / 100;
  for (; tenths >= 10'000 && unit + 1 < units.size(); ++unit) tenths /= 1000;
  return concat(tenths / 10, '.', tenths % 10, units[unit]);
}

/// How many of `parts` equal parts are done.
inline std::size_t share(const gradus::hub::progress& now, std::size_t parts) {
  if (now.done >= now.total) return now.done == now.total ? parts : 0;
  return static_cast<std::size_t>(static_cast<double>(now.done) / static_cast<double>(now.total) *
                                  static_cast<double>(parts));
}

inline std::string amounts(const gradus::hub::progress& now) {
  const auto amount = [&](std::uint64_t count) {
    return now.unit.empty() ? in_units(count) : concat(count, ' ', now.unit);
  };
  if (now.done >= now.total) return amount(now.done);
  return concat(amount(now.done), " of ", amount(now.total), " (", share(now, 100), "%)");
}

/// Cut to the terminal's width, because a line that wraps cannot be redrawn.
inline std::string bar(const gradus::hub::progress& now) {
  constexpr std::size_t cells = 16;
  constexpr std::size_t name_width = 32;
  std::string name(now.file);
  name.resize(name_width, ' ');
  const std::size_t filled = share(now, cells);
  const std::string line =
      concat(name, " [", std::string(filled, '#'), std::string(cells - filled, '.'), "] ", amounts(now));

  winsize window{};
  const bool has_width = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  return line.substr(0, has_width ? window.ws_col - 1U : line.size());
}

}  // namespace gradus::detail::hub

namespace gradus::hub {

GRADUS_DEFINITION progress_bar::progress_bar()
    : is_disabled_(detail::hub::flag_variable({"HF_HUB_DISABLE_PROGRESS_BARS"})),
      is_terminal_(::isatty(STDERR_FILENO) == 1 && detail::hub::variable({"TERM"}) != "dumb") {}

GRADUS_DEFINITION void progress_bar::operator()(const progress& now) {
  constexpr std::chrono::milliseconds terminal_interval{100};
  constexpr std::chrono::milliseconds log_interval{5000};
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
  const std::string line = is_terminal_ ? detail::concat("\033[K", detail::hub::bar(now), is_done ? '\n' : '\r')
                                        : detail::concat(now.file, ": ", detail::hub::amounts(now), '\n');
  std::fputs(line.c_str(), stderr);
  std::fflush(stderr);
}

}  // namespace gradus::hub
