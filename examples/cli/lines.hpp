#pragma once

// Reading and writing, a line at a time.

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <deque>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <gradus/input.hpp>

namespace cli {

/// Far above any prompt that a model can read. It bounds the memory that a file with no line ends can take.
inline constexpr std::size_t max_line_bytes = std::size_t{64} << 20U;

struct input_line {
  std::string place;
  std::string text;
  bool too_long = false;  ///< `text` is then only its start.

  [[nodiscard]] const std::string& checked_text() const {
    if (too_long)
      throw std::runtime_error("longer than the limit of " + std::to_string(max_line_bytes >> 20U) + " MiB");
    return text;
  }
};

enum class waiting : bool { no, yes };

/// The lines of a file or of standard input that are not blank, without their ends or a byte order mark.
class line_reader {
 public:
  explicit line_reader(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    if (path == "-") return;
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) fail(EISDIR);
    descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
  }
  line_reader(const line_reader&) = delete;
  line_reader& operator=(const line_reader&) = delete;
  ~line_reader() {
    if (descriptor_ != STDIN_FILENO) ::close(descriptor_);
  }

  /// Nothing at the end. With `waiting::no`, also nothing while whoever writes the input has not finished a line.
  std::optional<input_line> next(waiting patience = waiting::yes) {
    while (whole_.empty() && !at_end_ && is_readable(patience)) read_more();
    if (whole_.empty()) return std::nullopt;
    input_line first = std::move(whole_.front());
    whole_.pop_front();
    return first;
  }

 private:
  [[noreturn]] void fail(int error_number) const {
    throw std::system_error(error_number, std::generic_category(), name_);
  }

  [[nodiscard]] bool is_readable(waiting patience) const {
    pollfd input{.fd = descriptor_, .events = POLLIN, .revents = 0};
    return ::poll(&input, 1, patience == waiting::yes ? -1 : 0) > 0 || patience == waiting::yes;
  }

  void read_more() {
    std::array<char, 16384> buffer{};
    const ssize_t count = ::read(descriptor_, buffer.data(), buffer.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
    if (count < 0) fail(errno);
    std::string_view rest(buffer.data(), static_cast<std::size_t>(count));
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
      extend(rest.substr(0, end));
      end_line();
    }
    extend(rest);
    at_end_ = count == 0;
    if (at_end_) end_line();
  }

  void extend(std::string_view part) {
    if (partial_.too_long) return;
    partial_.text += part;
    if (partial_.text.size() > max_line_bytes) partial_ = {"", partial_.text.substr(0, 256), true};
  }

  void end_line() {
    input_line line = std::exchange(partial_, {});
    line.place = "line " + std::to_string(++number_);
    if (number_ == 1) line.text = std::string(gradus::without_byte_order_mark(line.text, name_));
    if (line.text.ends_with('\r')) line.text.pop_back();
    if (line.too_long || line.text.find_first_not_of(" \t\r") != std::string::npos) whole_.push_back(std::move(line));
  }

  std::string name_;
  int descriptor_ = STDIN_FILENO;
  std::deque<input_line> whole_;
  input_line partial_;
  std::size_t number_ = 0;
  bool at_end_ = false;
};

inline void write(std::string_view text) {
  if (!(std::cout << text << std::flush))
    throw std::runtime_error(std::string("standard output: ") + std::strerror(errno));
}

}  // namespace cli
