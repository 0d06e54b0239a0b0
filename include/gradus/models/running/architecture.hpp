#pragma once

// What each family of models supplies. pretrained.hpp does the rest.

#include <optional>
#include <string>
#include <vector>

#include <gradus/generation/model/concepts.hpp>
#include <gradus/nn/feed_forward.hpp>
#include <gradus/nn/multi_head.hpp>
#include <gradus/nn/norm.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/pointwise.hpp>

namespace gradus {

/// The sizes of a model, or of its decoder.
struct model_config {
  std::string model_type;  ///< As in config.json.
  index_t vocab_size = 0;
  index_t hidden_size = 0;
  index_t intermediate_size = 0;
  index_t layers = 0;
  index_t heads = 0;
  index_t kv_heads = 0;
  index_t head_size = 0;
  std::optional<index_t> max_positions{};
  bool is_encoder_decoder = false;
  bool tie_word_embeddings = false;
};

namespace detail {

using embed_dim = dim<axis::embed>;
using hidden_dim = dim<axis::hidden>;
using vocab_dim = dim<axis::vocab>;

template <class Device>
using token_table = linear<embed_dim, vocab_dim, Device>;

template <class Device>
using embed_norm = normalization<embed_dim, Device>;

/// One call of a decoder or an encoder, over some of a batch's new tokens.
template <class Device>
struct forward_pass {
  token_indices<Device> ids;
  packed_batch<Device> batch;
  kv_cache<Device>& cache;
  kv_cache<Device>* encoded;
  std::vector<token_features<Device>>* hidden_states = nullptr;
  std::optional<tensor<shape<dim<>>, index_t, Device>>
      wanted{};  ///< The tokens whose results are kept, unless all are.

  /// A network may drop the other tokens after its last attention, since no later token needs them.
  [[nodiscard]] token_features<Device> only_wanted(const token_features<Device>& x) const {
    return wanted && x.sizes()[0] == batch.size() ? index_select<axis::token>(x, *wanted) : x;
  }

  /// Networks show their features here, before the first layer and after each.
  void keep_hidden_state(const token_features<Device>& x) const {
    if (hidden_states != nullptr) hidden_states->push_back(x);
  }
};

template <class Device>
class architecture {
 public:
  explicit architecture(model_config sizes) : config(std::move(sizes)) {}
  architecture(const architecture&) = delete;
  architecture& operator=(const architecture&) = delete;
  virtual ~architecture() = default;

  [[nodiscard]] virtual token_features<Device> decode(const forward_pass<Device>& pass) const = 0;

  [[nodiscard]] virtual token_features<Device> final_norm(const token_features<Device>& x) const = 0;

  /// The projection to the vocabulary.
  [[nodiscard]] virtual token_features<Device, vocab_dim> unembed(const token_features<Device>& x) const = 0;

  /// Fills `step.encoded` for whole rows. `step.cache` has one layer of `encoder_layout()`, as room for the encoder's
  /// own attention.
  virtual void encode(const forward_pass<Device>& /*pass*/) const {}
  [[nodiscard]] virtual cache_layout encoder_layout() const { return {1, config.kv_heads, config.head_size}; }

  const model_config config;
};

}  // namespace detail
}  // namespace gradus
