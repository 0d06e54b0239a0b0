#pragma once

// Grammars as decoding steps. Needs what <gradus/generation.hpp> and <gradus/grammar.hpp> need.

#include <gradus/generation.hpp>
#include <gradus/generation/steps/constraint.hpp>
#include <gradus/grammar.hpp>
