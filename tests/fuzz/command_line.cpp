// The command line's input files, and the entries of its chat. They are refused with any `std::runtime_error`.

#include <stdexcept>

#include "../../examples/cli/chat_commands.hpp"
#include "../../examples/cli/requests.hpp"
#include "targets.hpp"

namespace {

using namespace fuzz;

/// Whatever a record is, its answer is one line of JSON.
void answer(const ::cli::record& record, const ::cli::record_keys& keys) {
  ::cli::reply made{.copied = "", .results = {{"sequences", 0}}};
  try {
    const ::cli::json request = read_request(record, keys, made);
    if (::cli::one_of(request, {"prompt", "ids"}) == "ids") (void)::cli::ids_of(request, "ids");
    (void)::cli::text_of(request, "prompt");
  } catch (const std::runtime_error& error) {
    made.results["error"] = error.what();
  }
  const std::string line = made.as_line();
  require(nlohmann::json::accept(line) && line.find('\n') == line.size() - 1);
}

void read_records(const char* name, std::string_view text) try {
  const ::cli::record_keys keys{{"prompt", "ids"}, {"options", "variables"}, {"sequences"}};
  const support::scratch_folder folder;
  ::cli::arguments given;
  given.input = folder.write(name, text);
  ::cli::record_reader records(given, keys, ::cli::input_format::text);
  while (const auto record = records.next()) answer(*record, keys);
} catch (const std::runtime_error& refusal) {
  require(*refusal.what() != '\0');
}

void read_table(std::string_view text) { read_records("input.csv", text); }

/// A document, JSON Lines or lines of text: the reader decides by the name and the first line.
void read_json_or_text(std::string_view text) {
  for (const char* name : {"input.json", "input.jsonl", "input"}) read_records(name, text);
}

void read_chat_entry(std::string_view text) {
  for (const bool is_typed : {false, true}) {
    const ::cli::chat_command command = ::cli::parse_chat_command(text, is_typed);
    require(command.action != ::cli::chat_command::say || text.ends_with(command.text));
  }
}

const named_targets command_line_targets{
    {"csv", read_table}, {"json_input", read_json_or_text}, {"chat_entries", read_chat_entry}};

}  // namespace

/// The real one comes with all the commands.
namespace cli {
std::string option_help() { return "Options\n  top_k: int"; }
}  // namespace cli
