#pragma once

// `gradus generate` in three parts: reading tasks, answering them, and writing the answers. examples/mpi puts a
// network between them.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "arguments.hpp"
#include "records.hpp"

namespace cli {

struct task {
  record source;
  std::size_t index = 0;  ///< Among all prompts, those that `--skip` leaves out too.
};

const record_keys& task_keys();

struct answer {
  std::string output;  ///< For standard output: whole lines, or the rest of those that were streamed.
  std::string notes;   ///< For standard error.
  std::size_t tokens = 0;
  bool failed = false;
  bool used_drawn_seed = false;
};

/// The prompts among the arguments and then the input's records, less the first `--skip` of them.
class task_reader {
 public:
  explicit task_reader(const arguments& given);

  /// As `record_source::next`.
  std::optional<task> next(waiting patience = waiting::yes);

 private:
  std::optional<record> read(waiting patience);

  const arguments& given_;
  std::optional<record_reader> records_;
  std::size_t read_ = 0;
};

/// Runs tasks on a batching backend, and gives their answers in the order in which they came.
class answerer {
 public:
  /// Tasks that name no seed count on from `seed`, so that giving it repeats the run.
  /// If it `streams`, `next` itself writes the first sequence's text as that comes.
  answerer(const arguments& given, std::uint64_t seed, bool streams = false);
  answerer(const answerer&) = delete;
  answerer& operator=(const answerer&) = delete;
  ~answerer();

  /// How many tasks to hold at most: enough to keep the batch full behind one that takes long.
  static std::size_t window(const arguments& given) { return 8 * given.batch_size; }

  void submit(const task& asked, const std::stop_token& cancel = {});
  [[nodiscard]] std::size_t pending() const noexcept;

  /// Waits for the oldest task.
  answer next();

  void report_statistics() const;

 private:
  class state;
  std::unique_ptr<state> state_;
};

/// Writes answers, and shows how far the run has come.
class answer_writer {
 public:
  answer_writer(const arguments& given, std::uint64_t seed);

  void write(const answer& each);

  /// How to go on after an interruption.
  [[nodiscard]] std::string way_to_resume() const;

  exit_status finish();

 private:
  using clock = std::chrono::steady_clock;

  void show_progress(bool at_end);

  const arguments& given_;
  std::string options_to_repeat_;
  bool seed_was_used_ = false;
  bool shows_progress_;
  std::size_t answers_ = 0;
  std::size_t failures_ = 0;
  std::size_t tokens_ = 0;
  clock::time_point begun_ = clock::now();
  clock::time_point shown_ = begun_;
};

std::uint64_t draw_seed();

}  // namespace cli
