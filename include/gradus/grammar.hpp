#pragma once

// Constrained decoding: KBNF, GBNF, regular expressions and JSON Schema, turned into masks over a vocabulary.

#include <gradus/grammar/grammar.hpp>
#include <gradus/grammar/matcher.hpp>
#include <gradus/grammar/options.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_mask.hpp>
