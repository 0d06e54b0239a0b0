#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/io/checkpoint.hpp>
#include <gradus/io/config_file.hpp>
#include <gradus/models/running/architecture.hpp>
#include <gradus/tensor/joining.hpp>

namespace gradus::detail {

inline activation activation_named(const config_file& settings, const std::string& key, const std::string& name) {
  if (name == "relu") return activation::relu;
  if (name == "gelu") return activation::gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") return activation::gelu_tanh;
  if (name == "silu" || name == "swish") return activation::silu;
  settings.unsupported(key);
}

inline activation activation_of(const config_file& settings, const std::string& key, const std::string& fallback) {
  return activation_named(settings, key, settings.get(key, fallback));
}

inline index_t head_size_of(const config_file& settings, index_t hidden_size, const std::string& heads_key) {
  const index_t heads = settings.size(heads_key);
  if (hidden_size % heads != 0) settings.refuse(heads_key, concat("must divide the hidden size, ", hidden_size));
  return hidden_size / heads;
}

struct linear_part {
  std::string name;
  index_t outputs;
};

struct linear_style {
  bool biased = false;
  bool transposed = false;  ///< GPT-2 stores [inputs, outputs].
};

/// Makes layers from the tensors under one prefix of a checkpoint, and checks each against the sizes of the config.
template <class Device>
class weight_reader {
 public:
  weight_reader(const checkpoint& weights, weight_format format, std::string prefix = "")
      : weights_(&weights), format_(format), prefix_(std::move(prefix)) {}

  template <class... Parts>
  [[nodiscard]] weight_reader at(const Parts&... parts) const {
    return {*weights_, format_, concat(prefix_, parts..., '.')};
  }

  /// Checkpoints of a bare model lack the prefix that those with a head have.
  [[nodiscard]] weight_reader at_optional(const std::string& prefix, const std::string& probe) const {
    return has(probe) ? *this : at(prefix);
  }

  [[nodiscard]] bool has(const std::string& name) const { return weights_->contains(prefix_ + name); }

  /// The first of some aliases that has a weight, or else the first.
  [[nodiscard]] std::string first_of(std::initializer_list<std::string> names) const {
    for (const std::string& name : names) {
      if (has(name + ".weight")) return name;
    }
    return *names.begin();
  }

  template <class Shape, class On = Device>
  [[nodiscard]] tensor<Shape, float, On> values(const std::string& name, const extents& sizes) const {
    const array source = fetch(name, sizes);
    auto [result, out] = uninitialised<tensor<Shape, float, cpu>>(sizes);
    weight_row{source.data, size_in_bytes(source.type), source.type}.widen(0, source.count(), out);
    return to<On>(result);
  }

  template <class Features = embed_dim>
  [[nodiscard]] normalization<Features, Device> rms_norm(const std::string& name, index_t size, float epsilon) const {
    return normalization<Features, Device>::rms(values<shape<Features>>(name + ".weight", {size}), epsilon);
  }

  [[nodiscard]] embed_norm<Device> layer_norm(const std::string& name, index_t size, float epsilon) const {
    return embed_norm<Device>::layer(values<shape<embed_dim>>(name + ".weight", {size}),
                                     values<shape<embed_dim>>(name + ".bias", {size}), epsilon);
  }

  /// Several layers with one input become one, whose outputs are theirs in order.
  [[nodiscard]] auto up_projection(index_t inputs, const std::vector<linear_part>& parts,
                                   linear_style style = {}) const {
    return layer<embed_dim, hidden_dim>(inputs, parts, style);
  }

  [[nodiscard]] auto down_projection(index_t inputs, const linear_part& part, linear_style style = {}) const {
    return layer<hidden_dim, embed_dim>(inputs, {part}, style);
  }

  [[nodiscard]] token_table<Device> table(const std::string& name, const model_config& config) const {
    return table_as(format_ == weight_format::q4 ? weight_format::q6 : format_, name, config.vocab_size,
                    config.hidden_size);
  }

  /// A table of positions, which is only ever looked up, and so is never rounded.
  [[nodiscard]] token_table<Device> exact_table(const std::string& name, index_t rows, index_t size) const {
    return table_as(weight_format::stored, name, rows, size);
  }

  /// The output head. A tied one is the embedding, unless the checkpoint also holds a head that differs from it.
  [[nodiscard]] token_table<Device> head(const std::string& name, bool tied, const token_table<Device>& embedding,
                                         const weight_reader& owner, const std::string& embedding_name,
                                         const model_config& config) const {
    if (tied && !has(name + ".weight")) return embedding;
    const array own = fetch(name + ".weight", {config.vocab_size, config.hidden_size});
    const array shared = owner.fetch(embedding_name + ".weight", own.sizes);
    bool same = own.type == shared.type;
    constexpr index_t chunk = index_t{8} << 20;
    for (index_t first = 0; same && first < own.bytes(); first += chunk) {
      same = std::memcmp(own.data + first, shared.data + first, std::min(chunk, own.bytes() - first)) == 0;
      release_pages(own);
      release_pages(shared);
    }
    return same ? embedding : table(name, config);
  }

 private:
  [[nodiscard]] array fetch(const std::string& name, const extents& sizes) const {
    array source = weights_->unaligned(prefix_ + name);
    if (!elements::floating_point::contains(source.type)) {
      fail(failure_code::unsupported, weights_->folder(), ": tensor ", prefix_, name, " holds ", source.type,
           "; quantised checkpoints are not supported");
    }
    if (source.sizes != sizes) {
      fail(failure_code::shape_mismatch, weights_->folder(), ": tensor ", prefix_, name, " has shape ", source.sizes,
           ", but config.json implies ", sizes);
    }
    return source;
  }

  [[nodiscard]] packed_weights packed(index_t inputs, const std::vector<linear_part>& parts, bool transposed) const {
    std::vector<array> sources;
    for (const auto& [name, outputs] : parts) {
      const array source = fetch(name + ".weight", transposed ? extents{inputs, outputs} : extents{outputs, inputs});
      sources.push_back(transposed ? with_axis_moved(source, 0, 1) : source);
    }
    return weights_on<Device>(sources, format_, [&] {
      for (const array& source : sources) release_pages(source);
    });
  }

  [[nodiscard]] token_table<Device> table_as(weight_format format, const std::string& name, index_t rows,
                                             index_t size) const {
    return access::make<token_table<Device>>(
        weight_reader(*weights_, format, prefix_).packed(size, {{name, rows}}, false), std::nullopt);
  }

  template <class In, class Out>
  [[nodiscard]] linear<In, Out, Device> layer(index_t inputs, const std::vector<linear_part>& parts,
                                              linear_style style) const {
    packed_weights weights = packed(inputs, parts, style.transposed);
    if (!style.biased) return access::make<linear<In, Out, Device>>(std::move(weights), std::nullopt);
    tensor<shape<Out>, float, Device> bias;
    for (const auto& [name, outputs] : parts) bias = cat<nth<0>>(bias, values<shape<Out>>(name + ".bias", {outputs}));
    return access::make<linear<In, Out, Device>>(std::move(weights), bias);
  }

  const checkpoint* weights_;
  weight_format format_;
  std::string prefix_;
};

}  // namespace gradus::detail
