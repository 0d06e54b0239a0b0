#pragma once

#include <memory>
#include <string>

namespace cli {

/// Reads messages from a terminal, with editing and history. It holds the terminal for as long as it lives, so that
/// what is typed or pasted during a reply arrives whole.
class line_editor {
 public:
  enum class ending { enter, ctrl_c, end_of_input };

  struct entry {
    line_editor::ending ending;
    std::string text{};  ///< It may have several lines.
  };

  /// Nothing unless standard input is a terminal, the program writes to one too, and it was built with libedit.
  static std::unique_ptr<line_editor> open(bool keeps_history);

  virtual ~line_editor() = default;

  /// Blank lines are passed over, and so are those that Ctrl-C clears: `ctrl_c` means that there was nothing to clear.
  virtual entry read() = 0;
};

}  // namespace cli
