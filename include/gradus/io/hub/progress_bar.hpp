#pragma once

#include <chrono>
#include <string>

#include <gradus/io/hub/options.hpp>

namespace gradus::hub {

/// A callable for `options::on_progress` that draws on standard error. On a terminal it redraws one line a file.
/// Elsewhere it writes plain lines: one when a file is done, and one every few seconds until then.
class progress_bar {
 public:
  /// A bar that has drawn nothing yet.
  progress_bar();

  /// Draws a report, if one is due.
  void operator()(const progress& now);

 private:
  using clock = std::chrono::steady_clock;

  bool is_disabled_;
  bool is_terminal_;
  std::string file_;
  clock::time_point last_drawn_;
};

}  // namespace gradus::hub

#if !defined(GRADUS_COMPILED)
#include <gradus/io/hub/progress_bar.ipp>
#endif
