#pragma once

// What decoders have in common: an embedding, a stack of blocks, a norm and a head.

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/models/running/network.hpp>

namespace gradus {

/// A layer that tokens meet in, such as attention, or a whole block.
template <class Device>
using sequence_layer =
    std::function<token_features<Device>(const token_features<Device>&, const forward_pass<Device>&)>;

/// A layer that takes each token alone, such as a norm or a feed-forward.
template <class Device>
using token_layer = std::function<token_features<Device>(const token_features<Device>&)>;

/// A transformer block: x + attention(x), and then x + mlp(x). Each norm may be left empty.
template <known_device Device = cpu>
struct residual_block {
  token_layer<Device> before_attention{};  ///< The norm of attention's input.
  sequence_layer<Device> attention;        ///< Attention, or what takes its place.
  token_layer<Device> after_attention{};   ///< The norm of its output.
  token_layer<Device> before_mlp{};        ///< The norm of the feed-forward's input.
  token_layer<Device> mlp;                 ///< The feed-forward, or experts.
  token_layer<Device> after_mlp{};         ///< The norm of its output.
  float branch_scale = 1;                  ///< Multiplies both outputs before they are added.
  bool is_last = false;  ///< In the last block, no later layer needs the tokens whose logits are not wanted.

  /// Applies the block.
  token_features<Device> operator()(const token_features<Device>& x, const forward_pass<Device>& pass) const {
    token_features<Device> y = x + branch(after_attention, attention(before_attention ? before_attention(x) : x, pass));
    if (is_last) y = pass.only_wanted(y);
    return y + branch(after_mlp, mlp(before_mlp ? before_mlp(y) : y));
  }

 private:
  [[nodiscard]] token_features<Device> branch(const token_layer<Device>& norm, token_features<Device> x) const {
    if (norm) x = norm(x);
    return branch_scale == 1 ? x : x * branch_scale;
  }
};

/// Constants at the two ends of a `decoder`.
struct decoder_scales {
  float embedding = 1;  ///< Multiplies the embeddings.
  float logits = 1;     ///< Multiplies the logits.
  float soft_cap = 0;   ///< If not 0, a logit x becomes soft_cap * tanh(x / soft_cap).
};

/// The network of most families: an embedding, a stack of blocks, a norm and a head. `decoder_reader` makes one.
template <known_device Device = cpu>
class decoder : public model_network<Device> {
 public:
  /// From its two ends, with no blocks yet.
  decoder(model_config sizes, token_table<Device> tokens, embed_norm<Device> norm, token_table<Device> head)
      : model_network<Device>(std::move(sizes)),
        tokens_(std::move(tokens)),
        norm_(std::move(norm)),
        head_(std::move(head)) {}

  /// The scaled embeddings of the pass's tokens, which it also keeps as the first hidden state.
  [[nodiscard]] token_features<Device> embed(const forward_pass<Device>& pass) const {
    token_features<Device> x = tokens_.lookup(pass.ids);
    if (scales.embedding != 1) x = x * scales.embedding;
    pass.keep_hidden_state(x);
    return x;
  }

  /// Embeds the tokens, and applies each block.
  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = embed(pass);
    for (const sequence_layer<Device>& block : blocks) {
      x = block(x, pass);
      pass.keep_hidden_state(x);
    }
    return x;
  }

  /// The norm before the head.
  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override { return norm_(x); }

  /// The head, with the scale and the cap.
  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    token_features<Device, dim<axis::vocab>> logits = head_(x);
    if (scales.logits != 1) logits = logits * scales.logits;
    return scales.soft_cap == 0 ? logits : tanh(logits * (1 / scales.soft_cap)) * scales.soft_cap;
  }

  std::vector<sequence_layer<Device>> blocks;  ///< In order.
  decoder_scales scales;                       ///< For the embeddings and the logits.

 private:
  token_table<Device> tokens_;
  embed_norm<Device> norm_;
  token_table<Device> head_;
};

}  // namespace gradus
