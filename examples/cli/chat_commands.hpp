#pragma once

// What an entry in a chat asks for: most are messages, and some are commands such as /clear.

#include <string>
#include <string_view>

namespace cli {

struct chat_command {
  enum { say, clear, help, exit, refuse } action;
  std::string text{};  ///< The message, or why the entry is refused.
};

/// A script cannot answer a refusal, and its lines may be any text. So of those, only a lone word can be a command.
chat_command parse_chat_command(std::string_view entry, bool is_typed);

std::string chat_help(bool has_editor);

}  // namespace cli
