#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "bindings.hpp"

namespace native {
namespace {

using gradus::tiktoken;
using gradus::tokenizer;

/// Keys may be bytes or text.
tiktoken::token_map tokens_of(const char* name, const nb::mapping& tokens) {
  tiktoken::token_map result;
  for (const nb::handle key : tokens) {
    std::string bytes;
    if (nb::isinstance<nb::bytes>(key)) bytes = view_of(nb::borrow<nb::bytes>(key));
    const bool is_token = nb::isinstance<nb::bytes>(key) || nb::try_cast(key, bytes);
    if (!is_token || !nb::try_cast(nb::object(tokens[key]), result[bytes])) {
      throw nb::type_error(
          nb::str("{}: must map bytes or str to ids, but {!r} maps to {!r}").format(name, key, tokens[key]).c_str());
    }
  }
  return result;
}

token_ids encode(const tokenizer& self, std::string_view text, std::optional<std::size_t> max_length,
                 bool add_special_tokens, bool parse_special_tokens) {
  token_ids ids = self.encode(text, {add_special_tokens, parse_special_tokens});
  const auto kept = static_cast<std::ptrdiff_t>(std::min(ids.size(), max_length.value_or(ids.size())));
  ids.erase(ids.begin(), ids.end() - kept);
  return ids;
}

void bind_tokenizer(nb::module_& module) {
  nb::class_<tokenizer>(module, "Tokenizer", "Text to token ids and back. Threads may share one.")
      .def(nb::init<const tokenizer&>(), "other"_a)
      .def_static("load", &tokenizer::load, "path"_a, without_gil(),
                  "Reads a tokenizer.json or a qwen.tiktoken, or a folder that holds one.")
      .def("encode", &encode, "text"_a, "max_length"_a = nb::none(), nb::kw_only(), "add_special_tokens"_a = true,
           "parse_special_tokens"_a = true, without_gil(), "The ids of a text, or the last `max_length` of them.")
      .def(
          "decode", [](const tokenizer& self, const token_ids& ids, bool skip) { return self.decode(ids, {skip}); },
          "ids"_a, nb::kw_only(), "skip_special_tokens"_a = false, without_gil(),
          "Bytes that form no character become U+FFFD.")
      .def("find", &tokenizer::find, "token"_a, "The id of a token, spelled as in the tokenizer's file.");
}

void bind_tiktoken(nb::module_& module) {
  using ranks = nb::typed<nb::mapping, nb::bytes, int>;
  using specials = nb::typed<nb::mapping, nb::str, int>;
  nb::class_<tiktoken, tokenizer>(module, "Tiktoken", "A tokenizer made of ranked byte strings and a word pattern.")
      .def(
          "__init__",
          [](tiktoken* self, const ranks& ranked, const specials& special, std::string_view pattern) {
            const auto ordinary_ids = tokens_of("ranks", ranked);
            const auto special_ids = tokens_of("special_tokens", special);
            const nb::gil_scoped_release released;
            new (self) tiktoken(ordinary_ids, special_ids, pattern);
          },
          "ranks"_a, "special_tokens"_a, "pattern"_a)
      .def("encode_ordinary", &tiktoken::encode_ordinary, "text"_a, without_gil(),
           "Treats the text of a special token as plain text.")
      .def(
          "encode_single_piece",
          [](const tiktoken& self, const nb::bytes& piece) { return self.encode_single_piece(view_of(piece)); },
          "piece"_a, without_gil(), "Merges any bytes as one word, without the pattern.")
      .def("encode_single_piece", &tiktoken::encode_single_piece, "piece"_a, without_gil());
}

}  // namespace

void bind_text(nb::module_& module) {
  bind_tokenizer(module);
  bind_tiktoken(module);
}

}  // namespace native
