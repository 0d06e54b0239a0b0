#pragma once

// What the reader and the writer of packed models agree on. docs/packed-format.md is the format's description.

#include <array>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/models/loading/weight_store.hpp>

namespace gradus::detail::packed_format {

inline constexpr std::string_view version = "1";
inline constexpr std::string_view file = "model.safetensors";

// The keys of the file's metadata.
inline constexpr const char* version_key = "gradus.version";
inline constexpr const char* weights_key = "gradus.weights";
inline constexpr const char* matrices_key = "gradus.matrices";
inline constexpr const char* ties_key = "gradus.ties";
inline constexpr const char* names_key = "gradus.source_tensors";

inline constexpr std::string_view mxfp4 = "mxfp4";
inline constexpr auto formats =
    std::to_array<std::pair<std::string_view, weight_format>>({{"stored", weight_format::stored},
                                                               {"f32", weight_format::f32},
                                                               {"f16", weight_format::f16},
                                                               {"bf16", weight_format::bf16},
                                                               {"q8", weight_format::q8},
                                                               {"q6", weight_format::q6},
                                                               {"q4", weight_format::q4}});

inline std::string_view name_of(weight_format format) {
  for (const auto& [name, each] : formats) {
    if (each == format) return name;
  }
  fail(failure_code::invalid_argument, "weights: ", static_cast<int>(format), " is no weight_format");
}

inline std::string tensor_of(const std::string& first_part) { return first_part + ".panels"; }

inline std::string tensor_of(const matrix_request& request) {
  const std::string& name = request.parts.front().name;
  return tensor_of(request.stacked ? concat(name, '.', request.expert) : name);
}

/// A matrix's entry in the list of them, but for its format.
inline nlohmann::json shape_of(const matrix_request& request) {
  nlohmann::json parts = nlohmann::json::array();
  for (const auto& [name, outputs] : request.parts) parts.push_back({{"name", name}, {"outputs", outputs}});
  return {{"inputs", request.inputs}, {"parts", parts}};
}

}  // namespace gradus::detail::packed_format
