#include <utility>

#include "answers.hpp"

namespace cli {

const record_keys& task_keys() {
  static const record_keys keys{
      .subjects = {"prompt", "ids", "messages"},
      .settings = {"options", "tools", "variables", "continue_final_message", "json_schema", "kbnf", "gbnf", "regex"},
      .results = {"sequences", "seed"}};
  return keys;
}

task_reader::task_reader(const arguments& given) : given_(given) {
  if (given.input) records_.emplace(given, task_keys(), input_format::text);
}

std::optional<task> task_reader::next(waiting patience) {
  while (std::optional<record> found = read(patience)) {
    if (const std::size_t index = read_++; index >= given_.skip) return task{std::move(*found), index};
  }
  return std::nullopt;
}

std::optional<record> task_reader::read(waiting patience) {
  if (read_ < given_.prompts.size()) return record{"prompt " + std::to_string(read_ + 1), given_.prompts[read_]};
  return records_ ? records_->next(patience) : std::nullopt;
}

}  // namespace cli
