#pragma once

// The names by which the command line and other languages choose a weight format.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/nn.hpp>

inline std::vector<std::pair<std::string, gradus::weight_format>> weight_names() {
  using enum gradus::weight_format;
  return {{"stored", stored}, {"f32", f32}, {"f16", f16}, {"bf16", bf16}, {"q8", q8}, {"q6", q6}, {"q4", q4}};
}

inline gradus::weight_format weight_format_named(std::string_view name) {
  std::string known;
  for (const auto& [spelling, format] : weight_names()) {
    if (name == spelling) return format;
    known.append(known.empty() ? "" : ", ").append(spelling);
  }
  throw gradus::failure(gradus::failure_code::invalid_argument,
                        "weights: '" + std::string(name) + "' is not one of " + known);
}
