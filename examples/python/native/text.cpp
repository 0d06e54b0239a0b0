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
  nb::class_<tokenizer>(module, "Tokenizer")
      .def_static("load", &tokenizer::load, "path"_a, without_gil())
      .def("encode", &encode, "text"_a, "max_length"_a.none(), "add_special_tokens"_a, "parse_special_tokens"_a,
           without_gil())
      .def(
          "decode", [](const tokenizer& self, const token_ids& ids, bool skip) { return self.decode(ids, {skip}); },
          "ids"_a, "skip_special_tokens"_a, without_gil())
      .def("size", [](const tokenizer& self) { return self.vocabulary().size(); })
      .def("find", &tokenizer::find, "token"_a);
}

void bind_tiktoken(nb::module_& module) {
  using ranks = nb::typed<nb::mapping, nb::bytes, int>;
  using specials = nb::typed<nb::mapping, nb::str, int>;
  nb::class_<tiktoken, tokenizer>(module, "Tiktoken")
      .def(
          "__init__",
          [](tiktoken* self, const ranks& ranked, const specials& special, std::string_view pattern) {
            const auto ordinary_ids = tokens_of("ranks", ranked);
            const auto special_ids = tokens_of("special_tokens", special);
            const library_call released;
            new (self) tiktoken(ordinary_ids, special_ids, pattern);
          },
          "ranks"_a, "special_tokens"_a, "pattern"_a)
      .def("encode_ordinary", &tiktoken::encode_ordinary, "text"_a, without_gil())
      .def(
          "encode_single_piece",
          [](const tiktoken& self, const nb::bytes& piece) { return self.encode_single_piece(view_of(piece)); },
          "piece"_a, without_gil())
      .def("encode_single_piece", &tiktoken::encode_single_piece, "piece"_a, without_gil());
}

void bind_chat_template(nb::module_& module) {
  nb::class_<gradus::chat_options>(module, "ChatOptions")
      .def(
          "__init__",
          [](gradus::chat_options* self, bool add_generation_prompt, std::string_view variables,
             bool continue_final_message, bool plain_content) {
            new (self) gradus::chat_options{add_generation_prompt, gradus::parse_json(variables, "variables"),
                                            continue_final_message, plain_content};
          },
          "add_generation_prompt"_a, "variables"_a, "continue_final_message"_a, "plain_content"_a);

  using gradus::chat_template;
  nb::class_<chat_template>(module, "ChatTemplate")
      .def_static("load", &chat_template::load, "folder"_a, without_gil())
      .def(
          "encode",
          [](const chat_template& self, const tokenizer& words, std::string_view messages,
             const gradus::chat_options& options) {
            return self.encode(words, gradus::parse_json(messages, "messages"), options);
          },
          "tokenizer"_a, "messages"_a, "options"_a, without_gil());
}

}  // namespace

void bind_text(nb::module_& module) {
  bind_tokenizer(module);
  bind_tiktoken(module);
  bind_chat_template(module);
}

}  // namespace native
