#pragma once

// The names by which the command line and other languages choose the formats of weights and activations.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/nn.hpp>

inline std::vector<std::pair<std::string, gradus::weight_format>> weight_names() {
  using enum gradus::weight_format;
  return {{"stored", stored}, {"f32", f32}, {"f16", f16}, {"bf16", bf16}, {"q8", q8}, {"q6", q6}, {"q4", q4}};
}

inline std::vector<std::pair<std::string, gradus::activation_format>> activation_names() {
  return {{"f32", gradus::activation_format::f32}, {"bf16", gradus::activation_format::bf16}};
}

template <class Format>
Format format_named(std::string_view option, std::string_view name,
                    const std::vector<std::pair<std::string, Format>>& all) {
  std::string known;
  for (const auto& [spelling, format] : all) {
    if (name == spelling) return format;
    known.append(known.empty() ? "" : ", ").append(spelling);
  }
  throw gradus::failure(gradus::failure_code::invalid_argument,
                        std::string(option) + ": '" + std::string(name) + "' is not one of " + known);
}

inline gradus::weight_format weight_format_named(std::string_view name) {
  return format_named("weights", name, weight_names());
}

inline gradus::activation_format activation_format_named(std::string_view name) {
  return format_named("activations", name, activation_names());
}
