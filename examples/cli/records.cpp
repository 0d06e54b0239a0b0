#include "records.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include <gradus/input.hpp>

#include "console.hpp"
#include "csv_source.hpp"
#include "json_parts.hpp"

namespace cli {
namespace {

class line_source final : public record_source {
 public:
  line_source(line_reader& lines, bool is_json) : lines_(lines), is_json_(is_json) {}

  std::optional<record> next(waiting patience) override {
    std::optional<record> found = next_line_record(lines_, patience);
    if (found) found->is_json = is_json_;
    return found;
  }

 private:
  line_reader& lines_;
  bool is_json_;
};

/// One JSON document: an array of objects and plain texts, or one object.
class document_source final : public record_source {
 public:
  explicit document_source(line_reader& lines) {
    // The blank lines that were skipped still count in the parser's messages.
    std::string text(lines.skip_blank_lines()->number - 1, '\n');
    while (const std::optional<input_line> line = lines.next()) {
      text.append(line->text).append("\n");
      if (line->too_long || text.size() > max_record_bytes)
        throw std::runtime_error(lines.name() + ": " + longer_than_the_limit() + "; JSON Lines may be of any length");
    }
    const bool is_array = gradus::parse_json(text, lines.name()).is_array();
    items_ = is_array ? parts_of(text) : std::vector<json_part>{{.text = text}};
  }

  std::optional<record> next(waiting /*patience*/) override {
    if (taken_ == items_.size()) return std::nullopt;
    std::string text = std::move(items_[taken_++].text);
    const bool is_plain = text.starts_with('"');
    if (is_plain) text = nlohmann::ordered_json::parse(text).get<std::string>();
    return record{.place = "item " + std::to_string(taken_), .text = std::move(text), .is_json = !is_plain};
  }

 private:
  std::vector<json_part> items_;
  std::size_t taken_ = 0;
};

/// Whether a line begins as one of JSON Lines does, and as a sentence such as `{name} is here` does not.
bool opens_an_object(std::string_view line) {
  return line.starts_with('{') && trimmed(line.substr(1)).find_first_of("\"}") == 0;
}

bool is_array_of_records(std::string_view line) {
  if (!line.starts_with('[') || !nlohmann::ordered_json::accept(line)) return false;
  return trimmed(line.substr(1)).find_first_of("\"{") == 0;
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal(trimmed(name));
  std::transform(normal.begin(), normal.end(), normal.begin(), [](unsigned char c) { return std::tolower(c); });
  return normal;
}

std::optional<record> next_line_record(line_reader& lines, waiting patience) {
  if (lines.skip_blank_lines(patience) == nullptr) return std::nullopt;
  input_line line = *lines.next();
  return record{
      .place = line.place(), .text = std::move(line.text), .fault = line.too_long ? longer_than_the_limit() : ""};
}

record_reader::record_reader(const arguments& given, record_keys keys, input_format usual)
    : given_(given),
      keys_(std::move(keys)),
      usual_(usual),
      extension_(normal_name(std::filesystem::path(*given.input).extension().string())),
      lines_(*given.input) {}

std::optional<record> record_reader::next(waiting patience) {
  if (!source_) {
    const input_line* first = lines_.skip_blank_lines(patience);
    if (first == nullptr) return std::nullopt;
    source_ = open(*first);
  }
  return source_->next(patience);
}

input_format record_reader::format_of(const input_line& first) const {
  using enum input_format;
  if (given_.format) return *given_.format;
  const std::string_view line = trimmed(first.text);
  if (extension_ == ".json") return json;
  if (opens_an_object(line)) return jsonl;
  if (extension_ == ".csv" || extension_ == ".tsv") return csv;

  const input_format format = extension_ == ".jsonl" || extension_ == ".ndjson" ? jsonl : usual_;
  const std::string doubt = lines_.name() + ": " + first.place() + " looks like a JSON document, not like JSON Lines";
  const bool is_array = format == text && is_array_of_records(line);
  if (is_array && extension_ == ".txt") {
    write_note(complaint(doubt + " or text; --format json would read its items"));
  } else if (is_array || line == "[" || line == "{") {
    throw std::runtime_error(doubt + "; give --format json" + (format == text ? ", or --format text" : ""));
  }
  return line.starts_with('{') && *given_.input == "-" ? jsonl : format;
}

std::unique_ptr<record_source> record_reader::open(const input_line& first) {
  using enum input_format;
  const input_format format = format_of(first);
  if (format == csv) return open_csv(lines_, keys_, extension_ == ".tsv" ? '\t' : ',');
  // Data sets often give JSON Lines the extension .json.
  const std::string_view line = trimmed(first.text);
  const bool is_whole_object = opens_an_object(line) && !line.ends_with(',') && !line.ends_with('[');
  if (format == json && !is_whole_object) return std::make_unique<document_source>(lines_);
  return std::make_unique<line_source>(lines_, format != text);
}

}  // namespace cli
