#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include <gradus/io/checkpoint.hpp>
#include <gradus/kernels/weights/packing.hpp>

namespace gradus::detail {

struct linear_part {
  std::string_view name;
  index_t outputs;
};

struct linear_style {
  bool biased = false;
  bool transposed = false;  ///< GPT-2 stores [inputs, outputs].
};

/// The tensors under one prefix of a checkpoint, each checked against the sizes that the config implies. This is the
/// untyped core of `weight_reader`.
class weight_source {
 public:
  weight_source(const checkpoint& weights, weight_format format, std::string prefix = "");

  [[nodiscard]] weight_format format() const noexcept { return format_; }
  [[nodiscard]] weight_source under(std::initializer_list<text_part> name) const;
  [[nodiscard]] std::string name_of(std::string_view name) const { return concat(prefix_, name); }
  [[nodiscard]] bool has(std::string_view name) const;

  /// The first of some aliases that has a weight, or else the first.
  [[nodiscard]] std::string_view first_of(std::initializer_list<std::string_view> names) const;

  /// The tensor `name` + `suffix`, as floats on the host.
  [[nodiscard]] array floats(std::string_view name, std::string_view suffix, const extents& sizes) const;

  /// The weights of several layers with one input, joined along their outputs, in the layout of a device.
  [[nodiscard]] packed_weights matrix(index_t inputs, std::span<const linear_part> parts, bool transposed,
                                      weight_format format, device_id device) const;

  /// The biases of such layers, joined, on the host.
  [[nodiscard]] array biases(std::span<const linear_part> parts) const;

  /// Whether two layers' weights are the same, byte for byte.
  [[nodiscard]] bool same_weights(std::string_view name, std::string_view other_name, const extents& sizes) const;

 private:
  class stored_tensor;

  [[nodiscard]] stored_tensor find(std::string_view name, std::string_view suffix, const extents& sizes) const;

  const checkpoint* weights_;
  weight_format format_;
  std::string prefix_;
};

/// For weights that the host has no room for.
[[noreturn]] void fail_for_memory(const checkpoint& weights, weight_format format);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/weight_source.ipp>
#endif
