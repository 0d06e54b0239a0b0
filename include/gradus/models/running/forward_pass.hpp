#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/context/tensors.hpp>
#include <gradus/nn/packed_batch.hpp>
#include <gradus/nn/rope.hpp>
#include <gradus/tensor/indexing.hpp>

namespace gradus {
namespace detail {

template <class Device>
struct pass_notes {
  std::vector<token_features<Device>>* hidden_states = nullptr;
  std::optional<std::vector<index_t>> wanted{};  ///< The tokens whose results are kept, unless all are.
  std::vector<index_t> row_lengths{};            ///< For each token, if the model has a `length_scaling`.
  std::vector<std::pair<const void*, rotation<Device>>> rotations{};  ///< Those that layers have asked for so far.
};

}  // namespace detail

/// One call of a decoder or an encoder, over some of a batch's new tokens.
template <known_device Device = cpu>
class forward_pass {
 public:
  token_indices<Device> ids;   ///< The new tokens of all rows, end to end.
  packed_batch<Device> batch;  ///< The row and the position of each.
  kv_cache<Device>& cache;     ///< What the layers keep of the rows.
  kv_cache<Device>* encoded;   ///< An encoder's output, as each decoder layer's keys and values. Null if there is none.
  prompt_payload payload{};    ///< For an encoder that reads one, in place of `ids`. The pass is then of one row.

  /// A network shows its features here, before the first layer and after each.
  void keep_hidden_state(const token_features<Device>& x) const {
    if (core_.hidden_states != nullptr) core_.hidden_states->push_back(x);
  }

  /// The features of the tokens whose logits are asked for. A network may drop the others once it has written all
  /// their keys and values.
  template <class Features>
  [[nodiscard]] token_features<Device, Features> only_wanted(const token_features<Device, Features>& x) const {
    return core_.wanted && x.sizes()[0] == batch.size() ? index_select<axis::token>(x, *core_.wanted) : x;
  }

  /// The pass over those tokens alone, for later layers that attend but keep nothing.
  [[nodiscard]] forward_pass of_wanted() const {
    if (!core_.wanted) return *this;
    const auto pick = [&](const token_indices<Device>& all) -> token_indices<Device> {
      return index_select<axis::token>(all, *core_.wanted);
    };
    forward_pass part(
        pick(ids),
        detail::access::make<packed_batch<Device>>(batch.rows(), pick(batch.row_indices()), pick(batch.positions())),
        cache, encoded);
    part.core_.hidden_states = core_.hidden_states;
    for (std::size_t i = 0; !core_.row_lengths.empty() && i < core_.wanted->size(); ++i)
      part.core_.row_lengths.push_back(core_.row_lengths[(*core_.wanted)[i]]);
    return part;
  }

 private:
  friend detail::access;

  forward_pass(token_indices<Device> tokens, packed_batch<Device> places, kv_cache<Device>& own,
               kv_cache<Device>* from_encoder)
      : ids(std::move(tokens)), batch(std::move(places)), cache(own), encoded(from_encoder) {}

  mutable detail::pass_notes<Device> core_;
};

}  // namespace gradus
