// libFuzzer's entry to the parser that GRADUS_FUZZ names. Any input must work or throw `gradus::failure`.

#include <cstdlib>
#include <fstream>
#include <map>
#include <random>

#include <unistd.h>

#include <gradus/generation/options/parsing.hpp>
#include <gradus/grammar.hpp>
#include <gradus/grammar/reply_grammar.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/server/api/settings.hpp>
#include <gradus/text.hpp>
#include <gradus/text/reply/reader.hpp>

namespace {

using namespace gradus;
using json = nlohmann::json;

std::filesystem::path file_with(std::string_view lead, std::string_view bytes) {
  const auto path = std::filesystem::temp_directory_path() / ("gradus-fuzz-" + std::to_string(::getpid()));
  std::ofstream(path, std::ios::binary) << lead << bytes;
  return path;
}

/// The input is a header, so that its length is right, or else a whole file.
void read_safetensors(std::string_view text) {
  const std::uint64_t length = text.size();
  const std::string_view lead(reinterpret_cast<const char*>(&length), sizeof length);
  const detail::safetensors_file file(text.starts_with('{') ? file_with(lead, std::string(text) + std::string(64, 'x'))
                                                            : file_with("", text));
  for (const char* name : {"a", "b"}) static_cast<void>(file.read(name));
}

void read_tokenizer(std::string_view text) {
  const auto words = tokenizer::load(file_with("", text));
  const auto ids = words.encode("<s> The  \xC3\xA9t\xC3\xA9 of 1999\n\tab's \xF0\x9F\xA6\x8A</s>aab ");
  stream_decoder stream(words);
  for (const token_id id : ids) (void)stream.push(id);
  (void)stream.finish();
  (void)words.decode(std::vector<token_id>{0, 1, 2, 3, 5, 8, 13, 300});
}

void render_template(std::string_view text) {
  static const auto variables =
      nlohmann::ordered_json::parse(R"({"number": 7, "tools": [{"name": "f", "parameters": {"x": [1.5]}}]})");
  const std::vector<chat_message> chat{{"system", " Be brief. "}, {"user", "Caf\xC3\xA9?"}, {"assistant", "a\nb"}};
  (void)chat_template(text).render(chat, {.variables = variables});
}

/// Follows the masks for a while. Each must have a token, and the matcher must take what its mask allows.
void walk(const grammar& rules, std::size_t seed) {
  static const token_index index = [] {
    std::vector<std::string> pieces{"", "\":", "\",\"", "\"}", "true", "ab", "12", "\xC3\xA9"};
    for (int byte = 0; byte < 256; ++byte) pieces.emplace_back(1, static_cast<char>(byte));
    const std::vector<token_id> ends{0};
    return token_index(vocabulary(pieces, ends), ends);
  }();
  grammar_matcher matcher(rules, index);
  std::minstd_rand engine(seed);
  for (int step = 0; step < 12 && !matcher.is_finished(); ++step) {
    const auto allowed = matcher.mask().allowed_ids();
    if (allowed.empty() || !is_accepted(matcher.accept(allowed[engine() % allowed.size()]))) std::abort();
  }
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

reply_format format_numbered(std::size_t number) {
  return {.reasoning_open = "<think>",
          .reasoning_close = "</think>",
          .starts_in_reasoning = (number & 32U) != 0,
          .calls = static_cast<call_syntax>(number % 8),
          .call_open = "<call>",
          .call_close = (number & 12U) != 0 ? "</call>" : "",
          .before_arguments = number % 8 == 3 ? "[ARGS]" : "arguments",
          .bare_call = (number & 16U) != 0};
}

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
  if (whole.so_far() != in_chunks.so_far()) std::abort();
}

/// A chat's request, as far as it is read without a model.
void read_request(std::string_view text) try {
  const reply_format format = format_numbered(text.size() | 1U);
  auto body = detail::api::fields::of_body(text);
  (void)detail::message_converter(format, text.size() % 2 == 0)(body.take("messages"));
  const reply_options rules = detail::api::take_reply_options(body);
  (void)detail::api::with_api_defaults(detail::api::take_options(std::move(body)), {}, 16);
  walk(reply_grammar(format, rules), text.size());
} catch (const detail::api::refusal& refusal) {
  if (refusal.status != 400 || detail::api::text_of(refusal.body()).empty()) std::abort();
}

void collect(json& value, std::vector<json*>& nodes) {
  nodes.push_back(&value);
  if (!value.is_structured()) return;
  for (json& child : value) collect(child, nodes);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Most changes of bytes only break JSON's syntax, so half of them replace a whole value instead.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand engine(seed);
  json document = seed % 2 == 0 ? json::parse(data, data + size, nullptr, false) : json();
  if (!document.is_object()) return LLVMFuzzerMutate(data, size, room);
  static const json edges = json::parse(
      R"([null, true, 0, 1, -1, 0.5, 1e300, 65536, 2147483647, 4294967296, 18446744073709551615, "", "#", "\u0000", [], {}])");
  std::vector<json*> nodes;
  collect(document, nodes);
  json value = engine() % 2 == 0 ? edges[engine() % edges.size()] : *nodes[engine() % nodes.size()];
  json& place = *nodes[engine() % nodes.size()];
  if (place.is_object() && value.is_object()) value.update(place);
  place = value;
  return document.dump().copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto parser =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"safetensors", read_safetensors}, {"tokenizers", read_tokenizer}, {"templates", render_template},
          {"grammars", read_grammar},        {"schemas", read_schema},       {"options", read_options},
          {"replies", read_reply},           {"requests", read_request},
      }
          .at(std::getenv("GRADUS_FUZZ"));
  try {
    parser({reinterpret_cast<const char*>(data), size});
  } catch (const failure& refusal) {
    if (*refusal.what() == '\0') std::abort();
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
