#pragma once

// What each family of models supplies. pretrained.hpp does the rest.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gradus/generation/model.hpp>
#include <gradus/nn/feed_forward.hpp>
#include <gradus/nn/fixed_cache.hpp>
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
};

/// A layer's output at the positions that were asked for.
template <class Device = cpu, index_t Embed = dynamic>
using hidden_tensor = tensor<shape<dim<axis::batch>, dim<axis::seq>, dim<axis::embed, Embed>>, float, Device>;

namespace detail {

/// How a model reads its rows while shapes are static.
struct fixed_reading {
  index_t width;  ///< How many of each row's last tokens a step reads.
  index_t limit;

  template <class Device>
  [[nodiscard]] fixed_rows of(const sequences<Device>& rows) const {
    return {rows.size(), rows.view().states, limit};
  }
};

}  // namespace detail

/// What a built-in model carries from step to step. It is move-only.
template <known_device Device = cpu>
struct transformer_state {
  kv_cache<Device> cache;
  std::optional<kv_cache<Device>> encoded{};  ///< The encoder's output, as each decoder layer's keys and values.

  /// After a call that asked for them: the embeddings, and then each layer's output.
  std::vector<hidden_tensor<Device>> hidden_states{};

  std::optional<detail::fixed_reading> fixed{};  ///< Set by `generate` alone.

  void reorder(std::span<const index_t> parents) {
    cache.reorder(parents);
    if (encoded) encoded->reorder(parents);
  }

  void truncate(std::span<const index_t> lengths) { cache.truncate(lengths); }

  [[nodiscard]] transformer_state fork() const {
    return {cache.fork(), encoded ? std::optional(encoded->fork()) : std::nullopt, hidden_states};
  }

  // The rest serves `generate`: see `detail::fixable_state`.

  void reserve(const sequences<Device>& rows, const detail::fixed_room& room) {
    std::vector<index_t> capacities;
    for (const detail::row_state& row : rows.states())
      capacities.push_back(std::min(row.length - 1 + room.steps, room.limit));
    fixed = {room.reread ? *std::max_element(capacities.begin(), capacities.end()) : 1, room.limit};
    detail::reserve_blocks(cache, fixed->of(rows), capacities);
    if (room.retain) detail::memory_pool::of(Device::id).retain(static_cast<std::size_t>(cache.bytes()));
  }

  /// The rows of a prompt share the encoder's output, which therefore stays.
  void follow(const sequences<Device>& rows, const std::int32_t* parents) {
    detail::follow_parents(cache, fixed->of(rows), parents);
  }

  void release(const sequences<Device>& rows) {
    std::vector<index_t> lengths;
    for (const detail::row_state& row : rows.states()) lengths.push_back(row.length - 1);
    cache.truncate(lengths);
    fixed.reset();
  }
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
struct pass {
  token_indices<Device> ids;
  packed_batch<Device> batch;
  kv_cache<Device>& cache;
  kv_cache<Device>* encoded;
  std::vector<token_features<Device>>* trace = nullptr;
  std::optional<tensor<shape<dim<>>, index_t, Device>>
      wanted{};  ///< The tokens whose results are kept, unless all are.

  /// A network may drop the other tokens after its last attention, since no later token needs them.
  [[nodiscard]] token_features<Device> only_wanted(const token_features<Device>& x) const {
    return wanted && x.sizes()[0] == batch.size() ? index_select<axis::token>(x, *wanted) : x;
  }

  /// Networks show their features here, before the first layer and after each.
  void show(const token_features<Device>& x) const {
    if (trace != nullptr) trace->push_back(x);
  }
};

template <class Device>
class architecture {
 public:
  explicit architecture(model_config sizes) : config(std::move(sizes)) {}
  architecture(const architecture&) = delete;
  architecture& operator=(const architecture&) = delete;
  virtual ~architecture() = default;

  [[nodiscard]] virtual token_features<Device> decode(const pass<Device>& step) const = 0;

  /// The final norm, if there is one, and the projection to the vocabulary.
  [[nodiscard]] virtual token_features<Device, vocab_dim> head(const token_features<Device>& x) const = 0;

  /// Fills `step.encoded` for whole rows. `step.cache` has one layer of `encoder_layout()`, as room for the encoder's
  /// own attention.
  virtual void encode(const pass<Device>& /*step*/) const {}
  [[nodiscard]] virtual cache_layout encoder_layout() const { return {1, config.kv_heads, config.head_size}; }

  const model_config config;
};

}  // namespace detail
}  // namespace gradus
