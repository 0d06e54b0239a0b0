#pragma once

// An input file of any format, as a series of records: lines, items of an array, or rows of a table.

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"
#include "lines.hpp"

namespace cli {

struct record {
  std::string place;
  std::string text{};
  bool is_json = false;  ///< Whether `text` is to be read as a JSON object. If not, it is a plain text.
  std::string fault{};   ///< Why it could not be read.

  [[nodiscard]] const std::string& checked_text() const {
    if (!fault.empty()) throw std::runtime_error(fault);
    return text;
  }
};

/// The keys that mean something to a command.
struct record_keys {
  std::vector<std::string> subjects;  ///< A record needs one of them. A plain text is the value of the first.
  std::vector<std::string> settings;
  std::vector<std::string> results;  ///< Those of an answer.

  [[nodiscard]] std::vector<std::string> inputs() const {
    std::vector<std::string> all = subjects;
    all.insert(all.end(), settings.begin(), settings.end());
    return all;
  }
};

/// The reader of one format.
class record_source {
 public:
  virtual ~record_source() = default;

  /// As `line_reader::next`. A fault that leaves the later records readable is in its record, and any other is thrown.
  virtual std::optional<record> next(waiting patience) = 0;
};

/// The next line that is not blank.
std::optional<record> next_line_record(line_reader& lines, waiting patience = waiting::yes);

/// The records of `--input`.
class record_reader {
 public:
  /// `usual` is the format of an input that shows no other.
  record_reader(const arguments& given, record_keys keys, input_format usual);

  /// As `record_source::next`.
  std::optional<record> next(waiting patience = waiting::yes);

 private:
  [[nodiscard]] input_format format_of(const input_line& first) const;
  std::unique_ptr<record_source> open(const input_line& first);

  const arguments& given_;
  record_keys keys_;
  input_format usual_;
  std::string extension_;
  line_reader lines_;
  std::unique_ptr<record_source> source_;
};

/// For names that people type or spreadsheets capitalise: in lower case, and with no blanks around it.
std::string normal_name(std::string_view name);

}  // namespace cli
