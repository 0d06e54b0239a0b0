#include <unistd.h>

#include <iomanip>
#include <iostream>

#include "answers.hpp"
#include "console.hpp"
#include "settings.hpp"

namespace cli {

answer_writer::answer_writer(const arguments& given, std::uint64_t seed)
    : given_(given),
      options_to_repeat_(options_to_repeat(given, seed)),
      shows_progress_(given.progress || (given.input && ::isatty(STDERR_FILENO) != 0 && ::isatty(STDOUT_FILENO) == 0)) {
}

void answer_writer::write(const answer& each) {
  cli::write(each.output);
  write_note(each.notes);
  seed_was_used_ = seed_was_used_ || each.used_drawn_seed;
  ++answers_;
  failures_ += each.failed ? 1 : 0;
  tokens_ += each.tokens;
  if (clock::now() - shown_ >= std::chrono::seconds(1)) show_progress(false);
}

std::string answer_writer::way_to_resume() const {
  if (!given_.input) return {};
  return "\ngradus: interrupted; go on with --skip " + std::to_string(given_.skip + answers_) +
         (seed_was_used_ ? " and the options " + options_to_repeat_ : "") + '\n';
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

}  // namespace cli
