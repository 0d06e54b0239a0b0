#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/models/loading/settings.hpp>
#include <gradus/models/loading/weight_source.hpp>
#include <gradus/models/running/architecture.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Makes layers on a device from the tensors under one prefix of a checkpoint.
template <class Device>
class weight_reader {
 public:
  explicit weight_reader(weight_source source) : source_(std::move(source)) {}

  template <class... Parts>
  [[nodiscard]] weight_reader at(const Parts&... parts) const {
    return weight_reader(source_.under({parts...}));
  }

  /// Checkpoints of a bare model lack the prefix that those with a head have.
  [[nodiscard]] weight_reader at_optional(std::string_view prefix, std::string_view probe) const {
    return has(probe) ? *this : at(prefix);
  }

  [[nodiscard]] std::string name_of(std::string_view name) const { return source_.name_of(name); }
  [[nodiscard]] bool has(std::string_view name) const { return source_.has(name); }

  [[nodiscard]] std::string_view first_of(std::initializer_list<std::string_view> names) const {
    return source_.first_of(names);
  }

  template <class Shape>
  [[nodiscard]] tensor<Shape, float, Device> values(std::string_view name, const extents& sizes) const {
    return on_device<Shape>(source_.floats(name, "", sizes));
  }

  template <class Features = embed_dim>
  [[nodiscard]] normalization<Features, Device> rms_norm(std::string_view name, index_t size, float epsilon) const {
    return normalization<Features, Device>::rms(on_device<shape<Features>>(source_.floats(name, ".weight", {size})),
                                                epsilon);
  }

  [[nodiscard]] embed_norm<Device> layer_norm(std::string_view name, index_t size, float epsilon) const {
    const auto weight = on_device<shape<embed_dim>>(source_.floats(name, ".weight", {size}));
    return embed_norm<Device>::layer(weight, on_device<shape<embed_dim>>(source_.floats(name, ".bias", {size})),
                                     epsilon);
  }

  /// From the embedding's features to a layer's inner ones. Several layers with one input become one, whose outputs
  /// are theirs in order.
  [[nodiscard]] auto up_projection(index_t inputs, std::initializer_list<linear_part> parts,
                                   linear_style style = {}) const {
    return layer<embed_dim, hidden_dim>(inputs, parts, style, source_.format());
  }

  /// And back.
  [[nodiscard]] auto down_projection(index_t inputs, const linear_part& part, linear_style style = {}) const {
    return layer<hidden_dim, embed_dim>(inputs, {part}, style, source_.format());
  }

  [[nodiscard]] token_table<Device> table(std::string_view name, const model_config& config) const {
    const weight_format format = source_.format() == weight_format::q4 ? weight_format::q6 : source_.format();
    return layer<embed_dim, vocab_dim>(config.hidden_size, {{name, config.vocab_size}}, {}, format);
  }

  /// A table of positions, which is only ever looked up, and so is never rounded.
  [[nodiscard]] token_table<Device> exact_table(std::string_view name, index_t rows, index_t size) const {
    return layer<embed_dim, vocab_dim>(size, {{name, rows}}, {}, weight_format::stored);
  }

  /// A table that may be tied to `shared`, whose weights are named `shared_name`. It is that one, unless the checkpoint
  /// holds another matrix for it or, if it is not `tied`, should.
  [[nodiscard]] token_table<Device> table_beside(std::string_view name, bool tied, const token_table<Device>& shared,
                                                 std::string_view shared_name, const model_config& config) const {
    const bool same = name == shared_name || (tied && !at(name).has("weight")) ||
                      source_.same_weights(name, shared_name, {config.vocab_size, config.hidden_size});
    return same ? shared : table(name, config);
  }

 private:
  template <class Shape>
  static tensor<Shape, float, Device> on_device(array&& values) {
    return to<Device>(wrap<tensor<Shape, float, cpu>>(std::move(values)));
  }

  template <class In, class Out>
  [[nodiscard]] linear<In, Out, Device> layer(index_t inputs, std::initializer_list<linear_part> parts,
                                              linear_style style, weight_format format) const {
    packed_weights weights = source_.matrix(inputs, parts, style.transposed, format, Device::id);
    std::optional<tensor<shape<Out>, float, Device>> bias;
    if (style.biased) bias = on_device<shape<Out>>(source_.biases(parts));
    return access::make<linear<In, Out, Device>>(std::move(weights), std::move(bias));
  }

  weight_source source_;
};

template <template <class> class Family, class Device>
std::unique_ptr<const architecture<Device>> load_network(const std::filesystem::path& folder,
                                                         const config_file& settings, weight_format format) {
  const checkpoint weights(folder);
  try {
    return std::make_unique<Family<Device>>(settings, weight_reader<Device>({weights, format}));
  } catch (const std::bad_alloc&) {
    fail_for_memory(weights, format);
  }
}

}  // namespace gradus::detail
