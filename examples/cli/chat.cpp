#include <unistd.h>

#include <utility>

#include "answers.hpp"
#include "chat_commands.hpp"
#include "interrupts.hpp"
#include "line_editor.hpp"
#include "settings.hpp"
#include "setup.hpp"

namespace cli {
namespace {

line_editor::entry read_unedited(line_reader& lines, bool prompts) {
  if (prompts) std::cerr << "> ";
  const std::optional<record> line = next_line_record(lines);
  if (!line) return {line_editor::ending::end_of_input};
  return {line_editor::ending::enter, line->checked_text()};
}

}  // namespace

exit_status chat(const arguments& given) {
  interruptible::listen();
  const gradus::thread_count threads(given.threads);
  gradus::generation_options options = gradus::parse_options(given.options);
  if (!options.max_new_tokens && !options.max_length) options.max_new_tokens = 1024;
  const std::optional<gradus::grammar> language = grammar_of(given);
  const std::unique_ptr<line_editor> editor = line_editor::open(!given.no_history);
  const std::unique_ptr<engine> model = load(given, options);
  model->check(options);

  const gradus::conversation_options setting{.system = given.system,
                                             .max_context_length = given.max_context_length,
                                             .chat = {.plain_content = given.plain_content.value_or(true)}};
  model->begin_chat(setting);
  listeners with{write_first_sequence};
  if (language) with.grammar = model->matcher(*language);

  exit_status status = success;
  const std::uint64_t seed = draw_seed();
  bool owes_seed = !options.seed;
  std::size_t turn = 0;
  const auto say = [&](const std::string& message) {
    try {
      const interruptible reply;
      with.cancel = reply.token();
      const gradus::text_result result = model->say(message, seeded_options({}, options, seed, turn++), with);
      write("\n");
      const gradus::completion& answer = result.sequences[0][0];
      if (!answer.complete) std::cerr << "gradus: the text is incomplete: " << to_string(answer.finish_reason) << '\n';
      if (result.seed && std::exchange(owes_seed, false))
        std::cerr << "seed " << *result.seed << "; the options " << options_to_repeat(given, seed)
                  << " repeat this chat\n";
      if (given.stats) report(result.statistics);
    } catch (const gradus::failure& error) {
      write_note(complaint(error.what()));
      status = failed;
    }
  };

  const bool is_typed = ::isatty(STDIN_FILENO) != 0;
  if (is_typed) std::cerr << "Ctrl-C stops a reply, Ctrl-D ends the chat, and /help says more.\n";
  for (line_reader lines("-");;) {
    const line_editor::entry entry = editor ? editor->read() : read_unedited(lines, is_typed);
    if (entry.ending == line_editor::ending::ctrl_c) return interrupted;
    if (entry.ending == line_editor::ending::end_of_input) {
      if (is_typed) std::cerr << '\n';
      return status;
    }
    const chat_command command = parse_chat_command(entry.text, is_typed);
    switch (command.action) {
      case chat_command::say: say(command.text); break;
      case chat_command::clear: model->begin_chat(setting); break;
      case chat_command::help: write_note(chat_help(editor != nullptr)); break;
      case chat_command::exit: return status;
      case chat_command::refuse: write_note(complaint(command.text));
    }
  }
}

}  // namespace cli
