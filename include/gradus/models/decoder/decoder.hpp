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

/// x + attention(x), and then x + mlp(x). Each norm may be left empty.
template <known_device Device = cpu>
struct residual_block {
  token_layer<Device> before_attention{};
  sequence_layer<Device> attention;
  token_layer<Device> after_attention{};
  token_layer<Device> before_mlp{};
  token_layer<Device> mlp;
  token_layer<Device> after_mlp{};
  float branch_scale = 1;
  bool is_last = false;  ///< Then no later layer needs the tokens whose logits are not wanted.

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

struct decoder_scales {
  float embedding = 1;
  float logits = 1;
  float logit_cap = 0;  ///< If not 0, a logit x becomes logit_cap * tanh(x / logit_cap).
};

template <known_device Device = cpu>
class decoder : public model_network<Device> {
 public:
  decoder(model_config sizes, token_table<Device> tokens, embed_norm<Device> norm, token_table<Device> head)
      : model_network<Device>(std::move(sizes)),
        tokens_(std::move(tokens)),
        norm_(std::move(norm)),
        head_(std::move(head)) {}

  [[nodiscard]] token_features<Device> embed(const forward_pass<Device>& pass) const {
    token_features<Device> x = tokens_.lookup(pass.ids);
    if (scales.embedding != 1) x = x * scales.embedding;
    pass.keep_hidden_state(x);
    return x;
  }

  [[nodiscard]] token_features<Device> decode(const forward_pass<Device>& pass) const override {
    token_features<Device> x = embed(pass);
    for (const sequence_layer<Device>& block : blocks) {
      x = block(x, pass);
      pass.keep_hidden_state(x);
    }
    return x;
  }

  [[nodiscard]] token_features<Device> final_norm(const token_features<Device>& x) const override { return norm_(x); }

  [[nodiscard]] token_features<Device, dim<axis::vocab>> unembed(const token_features<Device>& x) const override {
    token_features<Device, dim<axis::vocab>> logits = head_(x);
    if (scales.logits != 1) logits = logits * scales.logits;
    return scales.logit_cap == 0 ? logits : tanh(logits * (1 / scales.logit_cap)) * scales.logit_cap;
  }

  std::vector<sequence_layer<Device>> blocks;
  decoder_scales scales;

 private:
  token_table<Device> tokens_;
  embed_norm<Device> norm_;
  token_table<Device> head_;
};

}  // namespace gradus
