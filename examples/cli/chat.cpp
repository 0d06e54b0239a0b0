#include <unistd.h>

#include <utility>

#include "answers.hpp"
#include "interrupts.hpp"
#include "settings.hpp"
#include "setup.hpp"

namespace cli {

exit_status chat(const arguments& given) {
  interruptible::listen();
  const gradus::thread_count threads(given.threads);
  gradus::generation_options options = gradus::parse_options(given.options);
  if (!options.max_new_tokens && !options.max_length) options.max_new_tokens = 1024;
  const std::optional<gradus::grammar> language = grammar_of(given);
  const std::unique_ptr<engine> model = load(given, options);
  model->check(options);

  const gradus::conversation_options setting{.system = given.system,
                                             .max_context_length = given.max_context_length,
                                             .chat = {.plain_content = given.plain_content.value_or(true)}};
  model->begin_chat(setting);
  listeners with{write_first_sequence};
  if (language) with.grammar = model->matcher(*language);

  const bool interactive = ::isatty(STDIN_FILENO) != 0;
  if (interactive) std::cerr << "Ctrl-C stops a reply, /clear starts afresh, and Ctrl-D ends the chat.\n";
  exit_status status = success;
  const std::uint64_t seed = draw_seed();
  bool owes_seed = !options.seed;
  std::size_t turn = 0;
  for (line_reader lines("-");;) {
    if (interactive) std::cerr << "> ";
    const std::optional<record> line = next_line_record(lines);
    if (!line) return status;
    if (line->text == "/clear") {
      model->begin_chat(setting);
      continue;
    }
    try {
      const interruptible reply;
      with.cancel = reply.token();
      const gradus::text_result result =
          model->say(line->checked_text(), seeded_options({}, options, seed, turn++), with);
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
  }
}

}  // namespace cli
