#pragma once

// For a program that links gradus::compiled. A file then sees the library's declarations and typed shells, and one
// shared copy holds the rest. The target defines GRADUS_COMPILED for every file, so this header only adds the models,
// tokenizers, grammars and the hub. In a build without CMake, include it first.

#if !defined(GRADUS_COMPILED)
#define GRADUS_COMPILED
#endif

#include <gradus/grammar.hpp>
#include <gradus/hub.hpp>
#include <gradus/models.hpp>
#include <gradus/text.hpp>
