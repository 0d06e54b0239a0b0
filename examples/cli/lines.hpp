#pragma once

// Reading a line at a time.

#include <unistd.h>

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace cli {

/// Far above any prompt that a model can read. It bounds the memory that a file with no line ends can take.
inline constexpr std::size_t max_record_bytes = std::size_t{64} << 20U;

inline std::string longer_than_the_limit() {
  return "longer than the limit of " + std::to_string(max_record_bytes >> 20U) + " MiB";
}

inline std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

struct input_line {
  std::size_t number = 0;
  std::string text{};
  std::string_view ending{};  ///< LF, CRLF, CR, or nothing at the end of the input.
  bool too_long = false;      ///< `text` is then only its start.

  [[nodiscard]] std::string place() const { return "line " + std::to_string(number); }
};

enum class waiting : bool { no, yes };

/// The lines of a file, or for `-` of standard input, without a byte order mark.
class line_reader {
 public:
  explicit line_reader(const std::string& path);
  line_reader(const line_reader&) = delete;
  line_reader& operator=(const line_reader&) = delete;
  ~line_reader();

  /// Nothing at the end. With `waiting::no`, also nothing while whoever writes the input has not finished a line.
  std::optional<input_line> next(waiting patience = waiting::yes);

  /// Drops blank lines, and shows the one that `next` will then give, if there is one.
  const input_line* skip_blank_lines(waiting patience = waiting::yes);

  /// What messages call the input.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

 private:
  [[noreturn]] void fail(int error_number) const;
  bool has_line(waiting patience);
  [[nodiscard]] bool is_readable(waiting patience) const;
  void read_more();
  void extend(std::string_view part);
  void end_line(std::string_view ending);

  std::string name_;
  int descriptor_ = STDIN_FILENO;
  std::deque<input_line> whole_;
  input_line partial_{.number = 1};
  bool holds_carriage_return_ = false;  ///< The last read ended with one, and a line feed may follow.
  bool at_end_ = false;
};

}  // namespace cli
