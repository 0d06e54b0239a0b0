#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/models/loading/weight_source.hpp>
#include <gradus/models/running/network.hpp>
#include <gradus/nn/experts.hpp>
#include <gradus/nn/recurrent.hpp>

namespace gradus {

/// Makes layers on a device from the tensors under one prefix of a checkpoint. A tensor that is missing, or has other
/// sizes than are asked for, is a failure that names it and both shapes. Sizes that a type knows may be left out.
template <known_device Device = cpu>
class weight_reader {
 public:
  /// Opens the checkpoint in a folder, with no prefix.
  /// \throws not_found if it has no weights.
  /// \throws bad_format if a file is malformed.
  explicit weight_reader(const std::filesystem::path& folder, const load_options& options = {})
      : core_(detail::open_weights(folder, options), options) {}

  /// The reader for a longer prefix, given as texts and numbers: `at("layers.", 3)`.
  template <class... Parts>
  [[nodiscard]] weight_reader at(const Parts&... parts) const {
    return weight_reader(core_.under({parts...}));
  }

  /// The same for the first of some prefixes under which there is a tensor `probe`, or else the first. Checkpoints of a
  /// bare model lack the prefix that those with a head have.
  [[nodiscard]] weight_reader at_first(std::initializer_list<std::string_view> prefixes, std::string_view probe) const {
    for (const std::string_view prefix : prefixes) {
      if (at(prefix).has(probe)) return at(prefix);
    }
    return at(*prefixes.begin());
  }

  /// A tensor's whole name, with the prefix.
  [[nodiscard]] std::string name_of(std::string_view name) const { return core_.name_of(name); }

  /// Whether there is such a tensor.
  [[nodiscard]] bool has(std::string_view name) const { return core_.has(name); }

  /// The first of some layers' names that has a weight, or else the first.
  [[nodiscard]] std::string_view first_of(std::initializer_list<std::string_view> names) const {
    return core_.first_of(names);
  }

  /// Any tensor, as floats.
  template <class Shape>
  [[nodiscard]] tensor<Shape, float, Device> values(
      std::string_view name, const extents& sizes = detail::declared_shape<Shape>.sizes()) const {
    return floats<Shape>(name, "", sizes);
  }

  /// `offset` is added to the weights, for a family that stores them less 1.
  template <class Features = dim<axis::embed>>
  [[nodiscard]] normalization<Features, Device> rms_norm(std::string_view name, index_t size, float epsilon,
                                                         float offset = 0) const {
    const auto weight = floats<shape<Features>>(name, ".weight", {size});
    return normalization<Features, Device>::rms(offset == 0 ? weight : weight + offset, epsilon);
  }

  /// A layer norm, from `name.weight` and `name.bias`.
  template <class Features = dim<axis::embed>>
  [[nodiscard]] normalization<Features, Device> layer_norm(std::string_view name, index_t size, float epsilon) const {
    const auto weight = floats<shape<Features>>(name, ".weight", {size});
    return normalization<Features, Device>::layer(weight, floats<shape<Features>>(name, ".bias", {size}), epsilon);
  }

  /// For dimensions whose sizes are known.
  template <class In, class Out>
  [[nodiscard]] gradus::linear<In, Out, Device> linear(std::string_view name, linear_style style = {}) const {
    static_assert(In::size != dynamic && Out::size != dynamic,
                  "gradus: give the sizes, as in linear<In, Out>(inputs, {{name, outputs}})");
    return linear<In, Out>(In::size, {{name, Out::size}}, style);
  }

  /// Several layers with one input become one, whose outputs are theirs in order.
  template <class In, class Out>
  [[nodiscard]] gradus::linear<In, Out, Device> linear(index_t inputs, std::initializer_list<linear_part> parts,
                                                       linear_style style = {}) const {
    using namespace detail;
    packed_weights weights = core_.matrix(inputs, parts, style, Device::id);
    checked_sizes(name_of(parts.begin()->name), declared_shape<shape<Out, In>>, {weights.outputs, inputs});
    std::optional<tensor<shape<Out>, float, Device>> bias;
    if (style.biased) bias = on_device<shape<Out>>(core_.biases(parts));
    return access::make<gradus::linear<In, Out, Device>>(std::move(weights), std::move(bias));
  }

  /// `linear` from the embedding's features to a layer's inner ones.
  [[nodiscard]] auto up_projection(index_t inputs, std::initializer_list<linear_part> parts,
                                   linear_style style = {}) const {
    return linear<dim<axis::embed>, dim<axis::hidden>>(inputs, parts, style);
  }

  /// `linear` from a layer's inner features to the embedding's.
  [[nodiscard]] auto down_projection(index_t inputs, const linear_part& part, linear_style style = {}) const {
    return linear<dim<axis::hidden>, dim<axis::embed>>(inputs, {part}, style);
  }

  /// An embedding or a head. It is held as `q6` where the other weights are `q4`.
  template <class Features = dim<axis::embed>>
  [[nodiscard]] gradus::linear<Features, dim<axis::vocab>, Device> table(std::string_view name, index_t rows,
                                                                         index_t size) const {
    return detail::access::make<gradus::linear<Features, dim<axis::vocab>, Device>>(
        core_.table(name, name, {rows, size}, Device::id), std::nullopt);
  }

  /// A table that may be tied to `shared`, whose weights are named `shared_name`. It is that one, unless the checkpoint
  /// holds another matrix for it or, if it is not `tied`, should.
  [[nodiscard]] token_table<Device> table_beside(std::string_view name, bool tied, const token_table<Device>& shared,
                                                 std::string_view shared_name, const model_config& config) const {
    const extents sizes{config.vocab_size, config.hidden_size};
    if (core_.same_tables(name, tied, shared_name, sizes)) return shared;
    return detail::access::make<token_table<Device>>(core_.table(name, shared_name, sizes, Device::id), std::nullopt);
  }

  /// A depthwise convolution, stored as [features, 1, width].
  template <class Features = dim<axis::hidden>>
  [[nodiscard]] causal_convolution<Features, Device> convolution(state_layout& layout, std::string_view name,
                                                                 index_t features, index_t width,
                                                                 bool biased = false) const {
    const auto weights = floats<shape<Features, dim<unnamed, 1>, dim<>>>(name, ".weight", {features, 1, width});
    std::optional<tensor<shape<Features>, float, Device>> bias;
    if (biased) bias = floats<shape<Features>>(name, ".bias", {features});
    return {layout, squeeze<nth<1>>(weights), bias};
  }

  /// `linear` under each of the prefixes 0, 1, 2 and so on.
  template <class In, class Out>
  [[nodiscard]] expert_linear<In, Out, Device> experts(index_t count, index_t inputs,
                                                       std::initializer_list<linear_part> parts) const {
    return detail::access::make<expert_linear<In, Out, Device>>(core_.experts(count, inputs, parts, Device::id),
                                                                std::nullopt);
  }

  /// One tensor [expert, Out, In], with its bias in `name_bias`. If it is in MXFP4, as `name_blocks` and `name_scales`,
  /// it stays so.
  template <class In, class Out>
  [[nodiscard]] expert_linear<In, Out, Device> stacked_experts(index_t count, index_t inputs, const linear_part& part,
                                                               linear_style style = {}) const {
    using layer = expert_linear<In, Out, Device>;
    auto weights = core_.stacked_experts(count, inputs, part, style.transposed, Device::id);
    std::optional<typename layer::bias_tensor> bias;
    if (style.biased) bias = floats<shape<dim<axis::expert>, Out>>(part.name, "_bias", {count, part.outputs});
    return detail::access::make<layer>(std::move(weights), std::move(bias));
  }

 private:
  friend detail::access;

  explicit weight_reader(detail::weight_source source) : core_(std::move(source)) {}

  template <class Shape>
  static tensor<Shape, float, Device> on_device(detail::array&& values) {
    return to<Device>(detail::wrap<tensor<Shape, float, cpu>>(std::move(values)));
  }

  template <class Shape>
  [[nodiscard]] tensor<Shape, float, Device> floats(std::string_view name, std::string_view suffix,
                                                    const extents& sizes) const {
    return on_device<Shape>(
        core_.floats(name, suffix, detail::checked_sizes(name, detail::declared_shape<Shape>, sizes)));
  }

  detail::weight_source core_;
};

}  // namespace gradus
