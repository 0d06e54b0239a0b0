#pragma once

#include <gradus/grammar/grammar.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/text/reply/options.hpp>

namespace gradus {

/// The whole replies that `options` allow. Reasoning and plain answers are free. From the marker that opens a call, the
/// text is held to a tool's name and its schema, and an answer with a schema is held to it once the reasoning has
/// ended. Schemas are read strictly.
/// \throws invalid_argument if the tools are malformed, no value fits a schema, or the format lacks a marker for calls.
/// \throws unsupported if there are tools and the format has no calls, or a schema cannot be enforced.
/// \throws limit_exceeded if there are too many tools, or the grammar is too large.
[[nodiscard]] grammar reply_grammar(const reply_format& format, const reply_options& options);

/// The index for such a grammar: `index`, in which the format's markers are text even where they are special tokens.
[[nodiscard]] token_index reply_index(const reply_format& format, const token_index& index);

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/grammar/reply_grammar.ipp>
#endif
