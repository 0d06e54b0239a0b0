#pragma once

#include <vector>

#include <gradus/nn/packed_batch.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/pointwise.hpp>

namespace gradus {

/// What a model reads in one call: the tokens of a `sequences` that a cache does not hold yet, as a packed batch.
template <known_device Device = cpu>
class new_tokens : public packed_batch<Device> {
 public:
  /// The cache grows to hold them. Each row must have one at least.
  template <class Sequences>
  new_tokens(kv_cache<Device>& cache, const Sequences& all) : new_tokens(cache, all.tokens(), spans_of(cache, all)) {}

  /// The tokens that the cache has not seen, end to end.
  [[nodiscard]] const token_indices<Device>& ids() const noexcept { return ids_; }

  /// From [token, features] to [batch, features], at each row's last token.
  template <class Features>
  [[nodiscard]] tensor<shape<dim<axis::batch>, Features>, float, Device> last(
      const token_features<Device, Features>& x) const {
    return index_select<axis::token>(x, last_places_);
  }

 private:
  using places = tensor<shape<dim<axis::batch>>, index_t, Device>;

  struct spans {
    std::vector<index_t> lengths, last_places;
  };

  template <class Matrix>
  new_tokens(kv_cache<Device>& cache, const Matrix& tokens, const spans& found)
      : packed_batch<Device>(cache, found.lengths),
        ids_(index_select<nth<0>>(reshape<shape<dim<>>>(tokens, {dynamic}),
                                  this->row_indices() * tokens.sizes()[1] + this->positions())),
        last_places_(from_values<places>({found.last_places.size()}, found.last_places)) {}

  template <class Sequences>
  static spans spans_of(const kv_cache<Device>& cache, const Sequences& all) {
    detail::require_one_per_row("new_tokens", all.size(), cache.rows());
    spans found;
    for (index_t row = 0, count = 0; row < all.size(); ++row) {
      if (all.length(row) <= cache.length(row)) {
        detail::fail(failure_code::invalid_argument, "new_tokens: row ", row, " has no token that the cache lacks");
      }
      count += all.length(row) - cache.length(row);
      found.lengths.push_back(all.length(row));
      found.last_places.push_back(count - 1);
    }
    return found;
  }

  token_indices<Device> ids_;
  places last_places_;
};

}  // namespace gradus
