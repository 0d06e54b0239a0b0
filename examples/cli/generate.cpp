#include <exception>
#include <iostream>
#include <optional>
#include <random>

#include "answers.hpp"
#include "interrupts.hpp"

namespace cli {

std::uint64_t draw_seed() { return std::random_device{}(); }

exit_status generate(const arguments& given) {
  interruptible::listen();
  const std::uint64_t seed = draw_seed();
  task_reader tasks(given);
  answerer model(given, seed, !given.json && !given.input);
  answer_writer writer(given, seed);
  interruptible::on_exit_say(writer.way_to_resume());

  // The tasks before a fault in the input are answered, however far ahead of them it is found.
  std::exception_ptr fault;
  const auto read = [&](waiting patience) -> std::optional<task> {
    try {
      if (!fault) return tasks.next(patience);
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
    return std::nullopt;
  };

  // With nothing under way there is nothing to lose, so Ctrl-C ends the program even while it waits for a line.
  std::stop_token stop;
  for (std::optional<task> next; !stop.stop_requested() && (next = read(waiting::yes));) {
    const interruptible running;
    stop = running.token();
    model.submit(*next, stop);
    while (model.pending() > 0) {
      while (model.pending() < answerer::window(given) && (next = read(waiting::no))) model.submit(*next, stop);
      const answer oldest = model.next();
      // An answer that may be cut short is left out of a file, so that the file can be continued.
      if (stop.stop_requested() && given.input) break;
      writer.write(oldest);
      interruptible::on_exit_say(writer.way_to_resume());
    }
  }
  if (fault && !stop.stop_requested()) std::rethrow_exception(fault);
  const exit_status status = writer.finish();
  if (given.stats) model.report_statistics();
  if (!stop.stop_requested()) return status;
  std::cerr << writer.way_to_resume();
  return interrupted;
}

}  // namespace cli
