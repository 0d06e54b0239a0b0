#include <unistd.h>

#include <iomanip>
#include <random>
#include <utility>

#include "answers.hpp"
#include "interrupts.hpp"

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

answer_writer::answer_writer(const arguments& given, std::uint64_t seed)
    : given_(given),
      seed_(seed),
      shows_progress_(given.progress || (given.input && ::isatty(STDERR_FILENO) != 0 && ::isatty(STDOUT_FILENO) == 0)) {
}

void answer_writer::write(const answer& each) {
  cli::write(each.output);
  std::cerr << each.notes;
  if (each.used_drawn_seed && !std::exchange(seed_was_used_, true) && !given_.json)
    std::cerr << "seed " << seed_ << '\n';
  ++answers_;
  failures_ += each.failed ? 1 : 0;
  tokens_ += each.tokens;
  if (clock::now() - shown_ >= std::chrono::seconds(1)) show_progress(false);
}

std::string answer_writer::way_to_resume() const {
  if (!given_.input) return {};
  return "\ngradus: interrupted; go on with --skip " + std::to_string(given_.skip + answers_) +
         (seed_was_used_ ? " and the option seed=" + std::to_string(seed_) : "") + '\n';
}

exit_status answer_writer::finish() {
  show_progress(true);
  return failures_ > 0 ? failed : success;
}

void answer_writer::show_progress(bool at_end) {
  shown_ = clock::now();
  if (!shows_progress_) return;
  const double seconds = std::chrono::duration<double>(shown_ - begun_).count();
  std::cerr << "gradus: " << given_.skip + answers_ << " answered, " << failures_ << " failed, " << std::fixed
            << std::setprecision(1) << static_cast<double>(tokens_) / seconds << " tokens/s  "
            << (at_end || ::isatty(STDERR_FILENO) == 0 ? '\n' : '\r');
}

std::uint64_t draw_seed() { return std::random_device{}(); }

exit_status generate(const arguments& given) {
  interruptible::listen();
  const std::uint64_t seed = draw_seed();
  task_reader tasks(given);
  answerer model(given, seed, !given.json && !given.input);
  answer_writer writer(given, seed);
  interruptible::on_exit_say(writer.way_to_resume());

  // With nothing under way there is nothing to lose, so Ctrl-C ends the program even while it waits for a line.
  std::stop_token stop;
  for (std::optional<task> next; !stop.stop_requested() && (next = tasks.next());) {
    const interruptible running;
    stop = running.token();
    model.submit(*next, stop);
    while (model.pending() > 0) {
      while (model.pending() < answerer::window(given) && (next = tasks.next(waiting::no))) model.submit(*next, stop);
      const answer oldest = model.next();
      // An answer that may be cut short is left out of a file, so that the file can be continued.
      if (stop.stop_requested() && given.input) break;
      writer.write(oldest);
      interruptible::on_exit_say(writer.way_to_resume());
    }
  }
  const exit_status status = writer.finish();
  if (given.stats) model.report_statistics();
  if (!stop.stop_requested()) return status;
  std::cerr << writer.way_to_resume();
  return interrupted;
}

}  // namespace cli
