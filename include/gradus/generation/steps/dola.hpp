#pragma once

// DoLa is by Chuang et al., 2023.

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <gradus/generation/context/hidden_outputs.hpp>
#include <gradus/tensor/reductions.hpp>

namespace gradus {

/// DoLa: among the plausible tokens, favours those that gained most since an early layer. It is a processor, to stand
/// first in its chain, and needs the hidden states of all layers.
class dola {
 public:
  /// Each row is contrasted with the one of `layers` that differs most from its scores. Layer 0 is the embeddings.
  /// \throws invalid_argument if there are none.
  explicit dola(std::vector<index_t> layers) : layers_(std::move(layers)) {
    if (layers_.empty()) throw failure(failure_code::invalid_argument, "dola_layers: no layer comes before the last");
  }

  /// The contrasted scores.
  /// \throws out_of_range if the model has no such layer.
  /// \throws unsupported if the scores come without hidden states.
  template <class Device>
  score_matrix<Device> operator()(const sequences<Device>& /*context*/, const scores<Device>& logits) const {
    const score_matrix<Device> mature = log_softmax<axis::vocab>(logits.dense());
    const logit_tensor<Device> early = early_exits(logits.hidden());
    score_matrix<Device> base = log_softmax<axis::vocab>(select<axis::seq>(early, 0));
    per_batch<float, Device> widest = divergence<Device>(mature, base);
    for (index_t i = 1; i < std::ssize(layers_); ++i) {
      const score_matrix<Device> other = log_softmax<axis::vocab>(select<axis::seq>(early, i));
      const per_batch<float, Device> gap = divergence<Device>(mature, other);
      base = where(unsqueeze<nth<1>>(gap > widest), other, base);
      widest = maximum(gap, widest);
    }
    const auto floor = unsqueeze<nth<1>>(max<axis::vocab>(mature)) + std::log(0.1F);
    // The others are not ruled out, since a grammar or a minimum length may leave none of the plausible ones.
    constexpr float out_of_reach = 1000;
    return where(mature < floor, mature - out_of_reach, mature - base);
  }

 private:
  /// The logits of each layer, side by side on the axis of positions, so that the head's weights are read once.
  template <class Device>
  [[nodiscard]] logit_tensor<Device> early_exits(const hidden_outputs<Device>& hidden) const {
    hidden_tensor<Device> all;
    for (const index_t layer : layers_) {
      if (layer < 0 || layer >= std::ssize(hidden.hidden_states))
        throw failure(failure_code::out_of_range, "dola_layers: there is no layer " + std::to_string(layer));
      const hidden_tensor<Device> newest = slice<axis::seq>(hidden.hidden_states[layer], {.begin = -1});
      all = all.element_count() == 0 ? newest : cat<axis::seq>(all, newest);
    }
    return hidden.unembed(all);
  }

  /// As transformers measures it: from the mean of the two distributions to each, which is not quite Jensen-Shannon's.
  template <class Device>
  static per_batch<float, Device> divergence(const score_matrix<Device>& a, const score_matrix<Device>& b) {
    const score_matrix<Device> mean = (exp(a) + exp(b)) * 0.5F;
    return sum<axis::vocab>(where(mean > 0.0F, mean * (log(mean) - (a + b) * 0.5F), 0.0F));
  }

  std::vector<index_t> layers_;
};

}  // namespace gradus
