#pragma once

// Selectors choose a token for each row.

#include <cstdint>
#include <utility>

#include <gradus/generation/steps/chain.hpp>

namespace gradus {
namespace detail {

/// Rows that `states` or `unfinished` show to have ended need not have a token left.
template <class Device>
per_batch<token_id, Device> best_of(const scores<Device>& candidates, const row_state* states = nullptr,
                                    const bool* unfinished = nullptr) {
  auto [tokens, out] = uninitialised<per_batch<token_id, Device>>({candidates.rows()});
  launch<Device>(greedy_kernel{{candidates.rows(), candidates.vocab_size()},
                               view_of(candidates),
                               states,
                               unfinished,
                               out,
                               fault_of(Device::id)});
  return tokens;
}

}  // namespace detail

/// A selector that takes the best token, and of several the one with the lowest id.
struct greedy : detail::link_tag {
  /// A token for each row.
  /// \throws invalid_scores if a row's scores hold a NaN, or are all masked.
  template <class Device>
  per_batch<token_id, Device> operator()(const sequences<Device>& context,
                                         const detail::scores_on<Device>& candidates) const {
    detail::require_one_per_row("greedy", candidates.rows(), context.size());
    return detail::best_of(candidates, detail::view_of(context).states);
  }

  /// The keys by which it would order all tokens, which beams need: the scores themselves.
  template <class Device>
  [[nodiscard]] score_matrix<Device> rank(const sequences<Device>& /*context*/, score_matrix<Device> dense) const {
    return dense;
  }
};

/// A selector that draws from the softmax of the scores. The noise depends only on the seed, the row's prompt and copy
/// index, its length and the token. So a row draws the same alone or in any batch, and again after a rollback.
class sample : public detail::link_tag {
 public:
  /// One seed always gives the same noise.
  explicit sample(std::uint64_t seed) : seed_(seed) {}

  /// A token for each row.
  /// \throws invalid_scores if a row's scores hold a NaN, or are all masked.
  template <class Device>
  per_batch<token_id, Device> operator()(const sequences<Device>& context,
                                         const detail::scores_on<Device>& candidates) const {
    detail::require_one_per_row("sample", candidates.rows(), context.size());
    auto [tokens, out] = detail::uninitialised<per_batch<token_id, Device>>({context.size()});
    detail::launch<Device>(detail::sample_kernel{{context.size(), candidates.vocab_size()},
                                                 detail::view_of(candidates),
                                                 detail::view_of(context).states,
                                                 seed_,
                                                 out,
                                                 detail::fault_of(Device::id)});
    return tokens;
  }

  /// The keys by which it would order all tokens, which beams need: the scores with their noise.
  template <class Device>
  [[nodiscard]] score_matrix<Device> rank(const sequences<Device>& context, score_matrix<Device> dense) const {
    detail::require_one_per_row("sample", dense.sizes()[0], context.size());
    detail::array keys = detail::writable(std::move(dense));
    detail::launch<Device>(detail::add_noise_kernel{
        {keys.sizes[0], keys.sizes[1]}, detail::view_of(context).states, seed_, keys.as<float>()});
    return detail::wrap<score_matrix<Device>>(std::move(keys));
  }

 private:
  std::uint64_t seed_;
};

}  // namespace gradus
