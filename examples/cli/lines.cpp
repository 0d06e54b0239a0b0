#include "lines.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include <gradus/input.hpp>

namespace cli {

line_reader::line_reader(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  if (path == "-") return;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) fail(EISDIR);
  descriptor_ = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail(errno);
}

line_reader::~line_reader() {
  if (descriptor_ != STDIN_FILENO) ::close(descriptor_);
}

std::optional<input_line> line_reader::next(waiting patience) {
  if (!has_line(patience)) return std::nullopt;
  input_line first = std::move(whole_.front());
  whole_.pop_front();
  return first;
}

const input_line* line_reader::skip_blank_lines(waiting patience) {
  for (; has_line(patience); whole_.pop_front()) {
    if (whole_.front().too_long || !trimmed(whole_.front().text).empty()) return &whole_.front();
  }
  return nullptr;
}

void line_reader::fail(int error_number) const {
  throw std::system_error(error_number, std::generic_category(), name_);
}

bool line_reader::has_line(waiting patience) {
  while (whole_.empty() && !at_end_ && is_readable(patience)) read_more();
  return !whole_.empty();
}

bool line_reader::is_readable(waiting patience) const {
  pollfd input{.fd = descriptor_, .events = POLLIN, .revents = 0};
  return ::poll(&input, 1, patience == waiting::yes ? -1 : 0) > 0 || patience == waiting::yes;
}

void line_reader::read_more() {
  std::array<char, 16384> buffer{'\r'};
  const std::size_t held = holds_carriage_return_ ? 1 : 0;
  const ssize_t count = ::read(descriptor_, buffer.data() + held, buffer.size() - held);
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return;
  if (count < 0) fail(errno);
  at_end_ = count == 0;

  std::string_view rest(buffer.data(), held + static_cast<std::size_t>(count));
  holds_carriage_return_ = !at_end_ && rest.ends_with('\r');
  if (holds_carriage_return_) rest.remove_suffix(1);
  for (std::size_t end = 0; (end = rest.find_first_of("\r\n")) != std::string_view::npos;) {
    const std::string_view ending = rest[end] == '\n' ? "\n" : rest.substr(end).starts_with("\r\n") ? "\r\n" : "\r";
    extend(rest.substr(0, end));
    end_line(ending);
    rest.remove_prefix(end + ending.size());
  }
  extend(rest);
  if (at_end_) end_line("");
}

void line_reader::extend(std::string_view part) {
  if (partial_.too_long) return;
  partial_.text += part;
  if (partial_.text.size() > max_record_bytes)
    partial_ = {.number = partial_.number, .text = partial_.text.substr(0, 256), .too_long = true};
}

void line_reader::end_line(std::string_view ending) {
  input_line line = std::exchange(partial_, {.number = partial_.number + 1});
  line.ending = ending;
  if (line.number == 1) line.text = std::string(gradus::without_byte_order_mark(line.text, name_));
  whole_.push_back(std::move(line));
}

}  // namespace cli
