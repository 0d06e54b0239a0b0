#pragma once

// The names by which other languages choose a weight format.

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/nn.hpp>

inline gradus::weight_format weight_format_named(std::string_view name) {
  using enum gradus::weight_format;
  std::string known;
  for (const auto& [spelling, format] :
       {std::pair{"stored", stored}, {"f32", f32}, {"f16", f16}, {"bf16", bf16}, {"q8", q8}, {"q6", q6}, {"q4", q4}}) {
    if (name == spelling) return format;
    known.append(known.empty() ? "" : ", ").append(spelling);
  }
  throw gradus::failure(gradus::failure_code::invalid_argument,
                        "weights: '" + std::string(name) + "' is not one of " + known);
}
