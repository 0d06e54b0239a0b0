// The one file that differs between a program that reads CSV and one that does not.

#include "csv_source.hpp"

#ifdef GRADUS_CLI_WITH_LIBCSV

#include <algorithm>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "console.hpp"
#include "csv_row_parser.hpp"

namespace cli {
namespace {

using row = csv_row_parser::row;

/// How many lines may stand above the header, such as a title or a spreadsheet's `sep=;`.
constexpr std::size_t max_title_lines = 10;

bool is_one_of(const std::string& cell, const std::vector<std::string>& keys) {
  return std::find(keys.begin(), keys.end(), normal_name(cell)) != keys.end();
}

bool is_blank(const std::string& cell) { return trimmed(cell).empty(); }

/// The dialect in which a line is a header with one of `subjects`, if there is one.
std::optional<csv_dialect> dialect_of(const std::string& line, const std::vector<std::string>& subjects,
                                      char usual_delimiter) {
  for (const char delimiter : {usual_delimiter, ',', ';', '\t', '|'}) {
    csv_row_parser parser({.delimiter = delimiter, .pads_cells = true});
    const auto is_subject = [&](const std::string& cell) { return is_one_of(cell, subjects); };
    if (parser.read(line + '\n') && std::any_of(parser.cells().begin(), parser.cells().end(), is_subject))
      return csv_dialect{.delimiter = delimiter,
                         .pads_cells = line.find(std::string{delimiter, ' '}) != std::string::npos};
  }
  return std::nullopt;
}

csv_dialect skip_to_header(line_reader& lines, const std::vector<std::string>& subjects, char usual_delimiter) {
  const std::string first_place = lines.skip_blank_lines()->place();
  for (std::size_t skipped = 0; skipped <= max_title_lines; ++skipped, lines.next()) {
    const input_line* line = lines.skip_blank_lines();
    if (line == nullptr) break;
    const std::optional<csv_dialect> dialect = dialect_of(line->text, subjects, usual_delimiter);
    if (!dialect) continue;
    if (skipped > 0)
      write_note(complaint(lines.name() + ": the header is " + line->place() + "; what is above it is left out"));
    return *dialect;
  }
  throw std::runtime_error(lines.name() + ": " + first_place + " is not a CSV header with a column named " +
                           subjects.front() + "; add one, or give another --format");
}

class csv_source final : public record_source {
 public:
  csv_source(line_reader& lines, const record_keys& keys, char usual_delimiter)
      : lines_(lines), known_(keys.inputs()), dialect_(skip_to_header(lines, keys.subjects, usual_delimiter)) {
    const table_row header = *next_row(waiting::yes);
    header_ = header.cells;
    for (std::set<std::string> seen; const std::string& cell : header_) {
      names_.push_back(is_one_of(cell, known_) ? normal_name(cell) : std::string(trimmed(cell)));
      if (!is_blank(cell) && !seen.insert(names_.back()).second)
        throw std::runtime_error(lines.name() + ": " + header.place + ": two columns are named " + names_.back());
    }
  }

  std::optional<record> next(waiting patience) override {
    while (std::optional<table_row> found = next_row(patience)) {
      // Spreadsheets write empty rows, and files that were joined repeat their header.
      const bool is_header = header_.size() > 1 && found->cells == header_;
      if (!is_header && !std::all_of(found->cells.begin(), found->cells.end(), is_blank)) return record_of(*found);
    }
    return std::nullopt;
  }

 private:
  struct table_row {
    std::string place;
    row cells;
  };

  /// Once a row has begun, this waits for the rest of it.
  std::optional<table_row> next_row(waiting patience) {
    const input_line* first = lines_.skip_blank_lines(patience);
    if (first == nullptr) return std::nullopt;
    const std::string place = first->place();
    csv_row_parser parser(dialect_);
    for (std::size_t bytes = 0; !parser.has_ended();) {
      const std::optional<input_line> line = lines_.next();
      if (!line) throw std::runtime_error(lines_.name() + ": " + place + ": a quote is not closed");
      bytes += line->text.size() + 1;
      if (line->too_long || bytes > max_record_bytes)
        throw std::runtime_error(lines_.name() + ": " + place + ": the row is " + longer_than_the_limit());
      if (!parser.read(line->text) || !parser.read(line->ending.empty() ? "\n" : line->ending)) {
        // Where this row ends is not known, so neither is where the next begins.
        throw std::runtime_error(lines_.name() + ": " + place + ": a cell goes on after its closing quote, on " +
                                 line->place() + "; a quote inside quotes is written twice");
      }
    }
    return table_row{.place = place, .cells = parser.cells()};
  }

  [[nodiscard]] record record_of(const table_row& found) const {
    const row& cells = found.cells;
    if (cells.size() > names_.size() && !std::all_of(cells.begin() + std::ssize(names_), cells.end(), is_blank)) {
      return {.place = found.place,
              .fault = std::to_string(cells.size()) + " cells, but the header has " + std::to_string(names_.size()) +
                       "; a cell with '" + dialect_.delimiter + "' in it needs quotes"};
    }
    auto fields = nlohmann::ordered_json::object();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const std::string cell = i < cells.size() ? cells[i] : "";
      if (cell.empty() && (names_[i].empty() || is_one_of(names_[i], known_))) continue;
      fields[names_[i].empty() ? "column " + std::to_string(i + 1) : names_[i]] = cell;
    }
    try {
      return {.place = found.place, .text = fields.dump(), .is_json = true};
    } catch (const nlohmann::ordered_json::type_error&) {
      return {.place = found.place, .fault = "the row or the header is not UTF-8; save the file as CSV UTF-8"};
    }
  }

  line_reader& lines_;
  std::vector<std::string> known_;
  csv_dialect dialect_;
  row header_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<record_source> open_csv(line_reader& lines, const record_keys& keys, char usual_delimiter) {
  return std::make_unique<csv_source>(lines, keys, usual_delimiter);
}

}  // namespace cli

#else

std::unique_ptr<cli::record_source> cli::open_csv(line_reader& lines, const record_keys& /*keys*/,
                                                  char /*usual_delimiter*/) {
  throw std::runtime_error(lines.name() + ": this program was built without libcsv; install it and configure again");
}

#endif
