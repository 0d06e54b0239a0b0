// Tokenizers, chat templates, grammars, options and replies.

#include <random>

#include <gradus/generation/options/parsing.hpp>
#include <gradus/text.hpp>
#include <gradus/text/reply/reader.hpp>

#include "grammars.hpp"

namespace {

using namespace gradus;
using namespace fuzz;

void use(const tokenizer& words) {
  const auto ids = words.encode("<s> The  \xC3\xA9t\xC3\xA9 of 1999\n\tab's \xF0\x9F\xA6\x8A</s>aab ");
  stream_decoder stream(words);
  for (const token_id id : ids) (void)stream.push(id);
  (void)stream.finish();
  (void)words.decode(std::vector<token_id>{0, 1, 2, 3, 5, 8, 13, 300});
}

void read_tokenizer(std::string_view text) {
  use(tokenizer::load(support::scratch_folder().write("tokenizer.json", text)));
}

/// A tokenizer with its settings and its template, and a chat whose content spells control tokens.
void read_tokenizer_folder(std::string_view text) {
  const support::scratch_folder folder;
  const nlohmann::json files = object_in(text);
  write_files(folder, files,
              {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json",
               "chat_template.jinja"});
  const auto words = tokenizer::load(folder.path());
  use(words);
  const auto chat = chat_template::load(folder.path());
  if (!chat) return;
  const nlohmann::ordered_json messages = files.value("messages", nlohmann::json());
  (void)reply_format::of(*chat, words);
  (void)chat->encode(words, messages, {.continue_final_message = text.size() % 2 == 0, .plain_content = true});
}

void render_template(std::string_view text) {
  static const auto variables =
      nlohmann::ordered_json::parse(R"({"number": 7, "tools": [{"name": "f", "parameters": {"x": [1.5]}}]})");
  const std::vector<chat_message> chat{{"system", " Be brief. "}, {"user", "Caf\xC3\xA9?"}, {"assistant", "a\nb"}};
  (void)chat_template(text).render(chat, {.variables = variables});
}

void read_grammar(std::string_view text) {
  const bool is_kbnf = text.starts_with("start");
  walk(is_kbnf                    ? grammar::kbnf(text)
       : text.starts_with("root") ? grammar::gbnf(text)
                                  : grammar::regex(text),
       text.size());
}

void read_schema(std::string_view text) { walk(grammar::json_schema(text), text.size()); }
void read_options(std::string_view text) { (void)parse_options(text); }

/// The first byte chooses the format. Read in chunks, the text must give what it gives whole.
void read_reply(std::string_view text) {
  static const auto tools =
      nlohmann::ordered_json::parse(R"([{"function": {"name": "f"}}, {"function": {"name": "fg"}}])");
  reply_reader whole(format_numbered(text.empty() ? 0 : text[0]), {.tools = tools});
  reply_reader in_chunks = whole;
  text.remove_prefix(text.empty() ? 0 : 1);
  whole.push(text);
  whole.finish();
  std::minstd_rand engine(text.size());
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size))
    in_chunks.push(text.substr(0, size = 1 + engine() % text.size()));
  in_chunks.finish();
  require(whole.so_far() == in_chunks.so_far());
}

const named_targets text_targets{{"tokenizers", read_tokenizer}, {"tokenizer_folders", read_tokenizer_folder},
                                 {"templates", render_template}, {"grammars", read_grammar},
                                 {"schemas", read_schema},       {"options", read_options},
                                 {"replies", read_reply}};

}  // namespace
