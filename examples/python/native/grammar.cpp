#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "bindings.hpp"

namespace native {
namespace {

using gradus::grammar;
using gradus::grammar_matcher;
using gradus::token_index;
using gradus::token_mask;

template <grammar (*Compile)(std::string_view, const gradus::grammar_options&)>
void def_language(nb::class_<grammar>& type, const char* name) {
  const auto compile = [](std::string_view text, bool eager, std::string start, std::size_t whitespace, bool strict) {
    const auto ending = eager ? gradus::grammar_ending::eager : gradus::grammar_ending::end_token;
    return Compile(
        text,
        {.ending = ending, .start_symbol = std::move(start), .max_whitespace = whitespace, .strict_schema = strict});
  };
  type.def_static(name, compile, "text"_a, "eager"_a, "start"_a = "", "max_whitespace"_a = 0, "strict"_a = false,
                  without_gil());
}

gradus::vocabulary vocabulary_of(const std::vector<nb::bytes>& tokens, const token_ids& special) {
  std::vector<std::string> pieces;
  pieces.reserve(tokens.size());
  for (const nb::bytes& token : tokens) pieces.emplace_back(view_of(token));
  return gradus::vocabulary(std::move(pieces), special);
}

void bind_index(nb::module_& module) {
  nb::class_<token_index>(module, "TokenIndex")
      .def(
          "__init__",
          [](token_index* self, const std::vector<nb::bytes>& tokens, const token_ids& special, token_ids ends) {
            gradus::vocabulary all = vocabulary_of(tokens, special);
            const library_call released;
            new (self) token_index(std::move(all), std::move(ends));
          },
          "tokens"_a, "special_tokens"_a, "end_tokens"_a)
      .def_static(
          "of",
          [](const gradus::tokenizer& source, token_ids ends) {
            return token_index(source.vocabulary(), std::move(ends), source.opening_vocabulary());
          },
          "tokenizer"_a, "end_tokens"_a, without_gil());

  module.def(
      "tokens_of",
      [](const gradus::tokenizer& source) {
        const gradus::vocabulary& all = source.vocabulary();
        std::vector<nb::bytes> tokens;
        for (gradus::token_id id = 0; std::cmp_less(id, all.size()); ++id)
          tokens.emplace_back(all[id].data(), all[id].size());
        return tokens;
      },
      "tokenizer"_a, "Each token's bytes.");
}

void bind_mask(nb::module_& module) {
  using floats = nb::ndarray<float, nb::c_contig, nb::device::cpu>;
  nb::class_<token_mask>(module, "Mask")
      .def_prop_ro("id", &token_mask::id)
      .def("allows", &token_mask::allows, "token"_a)
      .def("allowed_ids", &token_mask::allowed_ids)
      .def(
          "apply", [](const token_mask& self, const floats& logits) { self.apply({logits.data(), logits.size()}); },
          "logits"_a.noconvert(), nb::sig("def apply(self, logits: object) -> None"))
      .def(
          "banned",
          [](const token_mask& self, std::size_t width) {
            std::string flags(std::max(width, self.size()), 1);
            for (const gradus::token_id id : self.allowed_ids()) flags[id] = 0;
            return nb::bytearray(flags.data(), width);
          },
          "width"_a, "A byte for each logit: 0 if its token is allowed, else 1.");
}

/// A matcher changes only while the GIL is held, so threads that share one cannot corrupt it.
void bind_matcher(nb::module_& module) {
  nb::class_<grammar_matcher>(module, "Matcher")
      .def(nb::init<const grammar&, const token_index&>(), "grammar"_a, "index"_a, without_gil())
      .def(
          "following", [](const grammar_matcher& self, const token_ids& prompt) { return self.following(prompt); },
          "prompt"_a)
      .def("fork", [](const grammar_matcher& self) { return self; })
      .def(
          "accept", [](grammar_matcher& self, gradus::token_id id) { return to_string(self.accept(id)); }, "token"_a)
      .def(
          "accept_bytes",
          [](grammar_matcher& self, const nb::bytes& data) { return to_string(self.accept_bytes(view_of(data))); },
          "data"_a)
      .def("mask",
           [](const grammar_matcher& self) {
             const grammar_matcher fork = self;  // NOLINT(performance-unnecessary-copy-initialization): see above.
             const library_call released;
             return fork.mask();
           })
      .def("is_finished", &grammar_matcher::is_finished)
      .def("reset", &grammar_matcher::reset);
}

}  // namespace

void bind_grammar(nb::module_& module) {
  nb::class_<grammar> type(module, "Grammar");
  def_language<grammar::kbnf>(type, "kbnf");
  def_language<grammar::gbnf>(type, "gbnf");
  def_language<grammar::regex>(type, "regex");
  def_language<grammar::json_schema>(type, "json_schema");
  type.def_prop_ro("warnings", &grammar::warnings);
  bind_index(module);
  bind_mask(module);
  bind_matcher(module);
}

}  // namespace native
