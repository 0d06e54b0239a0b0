#pragma once

// A mixture of experts. Only the chosen experts' weights are read, each once for all the tokens that chose it.

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/kernels/cpu/experts.hpp>
#include <gradus/kernels/weights/packed_experts.hpp>
#include <gradus/nn/feed_forward.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/pointwise.hpp>

namespace gradus {

namespace axis {
struct expert;  ///< All experts, or those that a token has chosen.
}  // namespace axis

/// One vector for each token and each expert that it has chosen.
template <class Device, class Features = dim<axis::embed>>
using expert_features = tensor<shape<dim<axis::token>, dim<axis::expert>, Features>, float, Device>;

/// How a `routing` chooses.
struct routing_options {
  index_t experts_per_token = 1;  ///< How many experts each token takes.
  bool normalized = true;         ///< Whether their weights sum to 1. Otherwise they are the softmax over all experts.
};

/// The experts that each token has chosen, and their weights.
template <known_device Device = cpu>
class routing {
 public:
  /// Those with the highest logits. Of equal ones, the first.
  /// \throws invalid_argument if `experts_per_token` is not between 1 and the number of experts.
  routing(const token_features<Device, dim<axis::expert>>& logits, const routing_options& options)
      : experts_(logits.sizes()[1]) {
    using namespace detail;
    if (options.experts_per_token < 1 || options.experts_per_token > experts_)
      fail(failure_code::invalid_argument, "routing: cannot choose ", options.experts_per_token, " of ", experts_,
           " experts");
    const float_rows rows = rows_of<Device>(array_of(logits), experts_);
    auto [ids, id_cells] = uninitialised<decltype(ids_)>({rows.count(), options.experts_per_token});
    auto [weights, weight_cells] = uninitialised<decltype(weights_)>(ids.sizes());
    launch<Device>(route_kernel{rows.count(), experts_, options.experts_per_token, rows.view(), options.normalized,
                                id_cells, weight_cells});
    ids_ = ids;
    weights_ = weights;
  }

  /// Each token's experts, best first.
  [[nodiscard]] const auto& ids() const noexcept { return ids_; }

  /// Their weights.
  [[nodiscard]] const auto& weights() const noexcept { return weights_; }

  /// Multiplies each weight by a factor for its expert.
  void scale(const tensor<shape<dim<axis::expert>>, float, Device>& factors) {
    weights_ = weights_ * index_select<axis::expert>(factors, ids_);
  }

  /// Each token's weighted sum over its experts.
  template <class Features>
  [[nodiscard]] token_features<Device, Features> mix(const expert_features<Device, Features>& x) const {
    using namespace detail;
    require_sizes("routing: mix", x.sizes(), {ids_.sizes()[0], ids_.sizes()[1], x.sizes()[2]});
    const auto dense = contiguous(x);
    auto [result, out] = uninitialised<token_features<Device, Features>>({x.sizes()[0], x.sizes()[2]});
    launch<Device>(
        mix_kernel{x.sizes()[0], x.sizes()[1], x.sizes()[2], device_data(dense), device_data(weights_), out});
    return result;
  }

 private:
  template <class, class, known_device>
  friend class expert_linear;

  index_t experts_;
  tensor<shape<dim<axis::token>, dim<axis::expert>>, std::int32_t, Device> ids_;
  token_features<Device, dim<axis::expert>> weights_;
};

/// A `linear` for each expert. Copies share the weights.
template <class In, class Out, known_device Device = cpu>
class expert_linear {
 public:
  using weight_tensor = tensor<shape<dim<axis::expert>, Out, In>, any_dtype, cpu>;  ///< The matrices of all experts.
  using bias_tensor = tensor<shape<dim<axis::expert>, Out>, float, Device>;         ///< Their biases.

  /// Copies the weights to the device, in a format.
  explicit expert_linear(const weight_tensor& weights, std::optional<bias_tensor> bias = {},
                         weight_format format = weight_format::stored,
                         activation_format activations = activation_format::f32)
      : expert_linear(detail::experts_on(Device::id, detail::array_of(weights), format, activations), std::move(bias)) {
  }

  /// `x` is [token, In], which each of a token's experts reads, or [token, expert, In].
  template <any_tensor X>
  expert_features<Device, Out> operator()(const X& x, const routing<Device>& chosen) const {
    using namespace detail;
    const packed_experts& all = *weights_;
    const packed_weights& first = all.each.front();
    infer<rules::matmul>("expert_linear", shape_of(x), sized<shape<In>>{{all.inputs()}});
    const extents& slots = chosen.ids().sizes();
    const bool shared = x.rank() == 2;
    require_sizes("expert_linear: experts", {chosen.experts_}, {all.size()});
    require_sizes("expert_linear", x.sizes(),
                  shared ? extents{slots[0], all.inputs()} : extents{slots[0], slots[1], all.inputs()});
    const array rows = made_contiguous<float, Device>(floats_on<Device>("expert_linear", x));
    auto [result, out] = uninitialised<expert_features<Device, Out>>({slots[0], slots[1], all.outputs()});
    const expert_task task{slots[0] * slots[1],
                           shared ? slots[1] : 1,
                           all.size(),
                           all.inputs(),
                           all.outputs(),
                           rows.as<float>(),
                           device_data(chosen.ids()),
                           all.addresses.data<const std::byte*>(),
                           bias_ ? device_data(*bias_) : nullptr,
                           out,
                           first.activations};
    for (index_t slot = 0; first.seen && slot < task.slots; ++slot)
      all.each[task.ids[slot]].seen->add(task.x + slot / task.slots_per_row * task.inputs, 1);
    if constexpr (is_gpu<Device>) {
      plan_on_gpu(Device::id, gpu_experts{task, first});
    } else {
      const auto multiply = [&]<class Block>() { launch<Device>(expert_kernel<packed_matrix<Block>>{task}); };
      first.is_mxfp4 ? multiply.template operator()<mxfp4_block>() : with_block_type(first.format, multiply);
    }
    return result;
  }

 private:
  friend detail::access;

  expert_linear(std::shared_ptr<const detail::packed_experts> weights, std::optional<bias_tensor> bias)
      : weights_(std::move(weights)) {
    if (!bias) return;
    detail::require_sizes("expert_linear: bias", bias->sizes(), {weights_->size(), weights_->outputs()});
    bias_ = contiguous(*bias);
  }

  std::shared_ptr<const detail::packed_experts> weights_;
  std::optional<bias_tensor> bias_;
};

/// A gated `feed_forward` for each expert, and the router that chooses among them.
template <known_device Device = cpu, class Embed = dim<axis::embed>>
struct mixture_of_experts {
  linear<Embed, dim<axis::expert>, Device> router;       ///< Scores the experts for each token.
  expert_linear<Embed, dim<axis::hidden>, Device> up;    ///< Each expert's gate, and then its inner features.
  expert_linear<dim<axis::hidden>, Embed, Device> down;  ///< Back to the embedding.
  activation function;                                   ///< The activation of the gate.
  routing_options options;                               ///< How the experts are chosen.

  /// Routes each token, and sums its experts' results by their weights.
  token_features<Device, Embed> operator()(const token_features<Device, Embed>& x) const {
    return (*this)(x, routing<Device>(router(x), options));
  }

  /// The same, with a routing of yours.
  token_features<Device, Embed> operator()(const token_features<Device, Embed>& x,
                                           const routing<Device>& chosen) const {
    return chosen.mix(down(activate_gated(function, up(x, chosen)), chosen));
  }
};

}  // namespace gradus
