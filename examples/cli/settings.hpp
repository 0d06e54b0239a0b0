#pragma once

// What the flags and a request ask for, as the library takes it: options, a seed, a chat's options and a grammar.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arguments.hpp"
#include "engine.hpp"
#include "requests.hpp"

namespace cli {

/// A request's own options: a text as `--options` takes it, or an object.
gradus::generation_options options_of(const json& request);

/// The options for prompt `index` of a run, with the seed that gives it alone. A request's own seed is meant for that
/// request, so the run's `distinct_seeds` leaves it as it is.
gradus::generation_options seeded_options(const gradus::generation_options& own, const gradus::generation_options& run,
                                          std::uint64_t drawn_seed, std::size_t index);

/// What to add to the options of a run that drew its seed, to draw the same again.
std::string options_to_repeat(const arguments& given, std::uint64_t drawn_seed);

gradus::chat_options chat_options_of(const json& request);

token_list encode_messages(const gradus::tokenizer& tokenizer, const gradus::chat_template& format, const json& request,
                           const arguments& given);

/// For a request that goes through no template.
void refuse_chat_settings(const json& request, const std::string& remedy);

struct grammar_source {
  std::string language;  ///< The key that names it: json_schema, kbnf, gbnf or regex.
  std::string text;

  auto operator<=>(const grammar_source&) const = default;
};

std::optional<grammar_source> grammar_source_of(const json& request);

/// Shows the grammar's warnings on standard error.
gradus::grammar compile(const grammar_source& source, bool is_strict);

std::optional<gradus::grammar> grammar_of(const arguments& given);

}  // namespace cli
