#include <stdexcept>
#include <string_view>
#include <utility>

#include "answers.hpp"

namespace cli {
namespace {

/// A file is JSON Lines if its name says so, or if its first line opens as an object does.
bool is_json_lines(const std::string& path, std::string_view first_line) {
  if (path.ends_with(".jsonl")) return true;
  const std::size_t first = first_line.find_first_not_of(" \t");
  if (first == std::string_view::npos) return false;
  const std::size_t second = first_line.find_first_not_of(" \t", first + 1);
  const bool alone = second == std::string_view::npos;
  if ((first_line[first] == '[' && (alone || path.ends_with(".json"))) || (first_line[first] == '{' && alone)) {
    throw std::runtime_error(path + ": this is one JSON document, but JSON Lines are needed: one object on each line");
  }
  return first_line[first] == '{' && (first_line[second] == '"' || first_line[second] == '}' || path == "-");
}

}  // namespace

task_reader::task_reader(const arguments& given) : given_(given) {
  if (given.input) lines_.emplace(*given.input);
}

std::optional<task> task_reader::next(waiting patience) {
  std::optional<task> found = read(patience);
  while (found && ++read_ <= given_.skip) found = read(patience);
  return found;
}

std::optional<task> task_reader::read(waiting patience) {
  if (read_ < given_.prompts.size()) return task{{"prompt " + std::to_string(read_ + 1), given_.prompts[read_]}};
  std::optional<input_line> line = lines_ ? lines_->next(patience) : std::nullopt;
  if (!line) return std::nullopt;
  if (!is_json_) is_json_ = is_json_lines(*given_.input, line->text);
  return task{std::move(*line), *is_json_};
}

}  // namespace cli
