#include "chat_commands.hpp"

#include <algorithm>
#include <map>

#include "records.hpp"

namespace cli {
namespace {

/// A path such as /usr/bin, or a comment of C's, is not.
bool looks_like_command(std::string_view word) {
  const auto continues_name = [](char c) { return c != '/' && c != '*'; };
  return word.starts_with('/') && std::ranges::all_of(word.substr(1), continues_name);
}

}  // namespace

chat_command parse_chat_command(std::string_view entry, bool is_typed) {
  static const std::map<std::string, decltype(chat_command::action)> actions{
      {"/say", chat_command::say}, {"/clear", chat_command::clear}, {"/help", chat_command::help},
      {"/?", chat_command::help},  {"/exit", chat_command::exit},   {"/quit", chat_command::exit},
      {"/bye", chat_command::exit}};
  if (!is_typed) return {entry == "/clear" ? chat_command::clear : chat_command::say, std::string(entry)};
  const std::string_view line = trimmed(entry);
  const std::string word(line.substr(0, line.find_first_of(" \t\n")));
  const bool is_alone = word.size() == line.size();
  const auto known = actions.find(normal_name(word));
  if (!is_alone && known != actions.end() && known->second == chat_command::say)
    return {chat_command::say, std::string(entry.substr(entry.find('/') + word.size() + 1))};

  const bool is_one_line = line.find('\n') == std::string_view::npos;
  if (!looks_like_command(word) || !is_one_line) return {chat_command::say, std::string(entry)};
  if (known == actions.end())
    return {chat_command::refuse,
            word + " is not a command, and was not sent; /help lists the commands, and /say sends any text"};
  if (known->second == chat_command::say) return {chat_command::refuse, word + " needs a text after it"};
  if (!is_alone) return {chat_command::refuse, word + " takes nothing after it"};
  return {known->second};
}

std::string chat_help(bool has_editor) {
  const std::string commands = R"(Commands
  /clear       Forget the chat so far
  /say TEXT    Send a text that looks like a command
  /help        Show this; so does /?
  /exit        End the chat; so do /quit, /bye and Ctrl-D
)";
  const std::string keys = R"(Keys
  Enter        Send the message, with all the lines that you have pasted
  Alt-Enter    Begin a new line in it
  Up, Down     Move through its lines, and then through earlier messages
  Ctrl-R       Search earlier messages
  Ctrl-A, -E   Go to the start or the end
  Ctrl-W, -K   Delete the word before the cursor, or all after it
  Ctrl-C       Stop a reply, or clear the line; on an empty line, end the chat
)";
  return has_editor ? commands + keys : commands;
}

}  // namespace cli
