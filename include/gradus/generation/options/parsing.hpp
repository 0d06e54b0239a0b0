#pragma once

/// As text, options are `key=value`, `key:type=value`, `flag` and `!flag`, with commas between them.

#include <string>
#include <string_view>

#include <gradus/generation/options/options.hpp>

namespace gradus {
namespace detail {

/// `type` is what the text claims the value to be, or empty. Says whether there is an option named `key`.
bool set_option(generation_options& options, std::string_view key, std::string_view type, std::string_view text);

}  // namespace detail

/// Reads options from text, such as `do_sample,temperature=0.8,top_k:int=40,!use_cache,stop_strings=["\n","END"]`.
/// \throws invalid_argument if an option is unknown, is given twice, or has a value of the wrong type.
generation_options parse_options(std::string_view text);

/// The syntax of `parse_options`, and two lines for each option.
std::string option_help();

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/options/parsing.ipp>
#endif
