#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <gradus/kernels/weights/packed_experts.hpp>
#include <gradus/models/loading/options.hpp>

namespace gradus {

/// A layer in a checkpoint: `name.weight`, and perhaps `name.bias`.
struct linear_part {
  std::string_view name;    ///< Its name, under the reader's prefix.
  index_t outputs = 0;      ///< How many features it gives.
  bool lacks_bias = false;  ///< For one that is joined with layers that have them.
};

/// How a checkpoint stores a linear layer, and how to hold it.
struct linear_style {
  bool biased = false;      ///< Whether it has a bias.
  bool transposed = false;  ///< GPT-2 stores [inputs, outputs].
  bool exact = false;       ///< Never rounded, whatever the other weights are.
};

namespace detail {

class weight_store;
struct matrix_request;

/// For a checkpoint or a packed model.
std::shared_ptr<weight_store> open_weights(const std::filesystem::path& folder, const load_options& options);

/// The tensors under one prefix of a checkpoint, each checked against the sizes that the config implies. This is the
/// untyped core of `weight_reader`.
class weight_source {
 public:
  weight_source(std::shared_ptr<weight_store> store, const load_options& options);

  [[nodiscard]] weight_source under(std::initializer_list<text_part> name) const;
  [[nodiscard]] std::string name_of(std::string_view name) const { return concat(prefix_, name); }
  [[nodiscard]] bool has(std::string_view name) const;

  /// The first of some aliases that has a weight, or else the first.
  [[nodiscard]] std::string_view first_of(std::initializer_list<std::string_view> names) const;

  /// The tensor `name` + `suffix`, as floats on the host.
  [[nodiscard]] array floats(std::string_view name, std::string_view suffix, const extents& sizes) const;

  /// The weights of several layers with one input, joined along their outputs, in the layout of a device.
  [[nodiscard]] packed_weights matrix(index_t inputs, std::span<const linear_part> parts, linear_style style,
                                      device_id device) const;

  /// The biases of such layers, joined, on the host.
  [[nodiscard]] array biases(std::span<const linear_part> parts) const;

  /// An embedding or a head, whose weights are stored under its own name or, if it is tied, under `stored_as`.
  [[nodiscard]] packed_weights table(std::string_view name, std::string_view stored_as, const extents& sizes,
                                     device_id device) const;

  /// Whether two tables have the same weights, byte for byte. If `tied`, the first need not be stored.
  [[nodiscard]] bool same_tables(std::string_view name, bool tied, std::string_view other_name,
                                 const extents& sizes) const;

  /// `matrix` under each of the prefixes 0, 1, 2 and so on.
  [[nodiscard]] std::shared_ptr<const packed_experts> experts(index_t count, index_t inputs,
                                                              std::span<const linear_part> parts,
                                                              device_id device) const;

  /// One tensor with a matrix for each expert, or else its `_blocks` and `_scales` in MXFP4.
  [[nodiscard]] std::shared_ptr<const packed_experts> stacked_experts(index_t count, index_t inputs,
                                                                      const linear_part& part, bool transposed,
                                                                      device_id device) const;

  /// Of all the files, as `load_options::on_progress` counts them.
  [[nodiscard]] index_t stored_bytes() const;

  /// For weights that the host has no room for.
  [[noreturn]] void fail_for_memory() const;

 private:
  /// With the activations that were asked for.
  [[nodiscard]] packed_weights read(const matrix_request& request) const;

  std::shared_ptr<weight_store> store_;
  weight_format format_;
  activation_format activations_;
  std::string prefix_;
};

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/weight_source.ipp>
#endif
