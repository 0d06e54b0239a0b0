#pragma once

#include <array>
#include <cmath>

#include <gradus/types/extents.hpp>
#include <gradus/types/portable.hpp>

namespace gradus::detail {

struct quantile {
  float key;
  index_t ties;         ///< How many keys equal it.
  index_t ties_needed;  ///< How many of those it takes to reach the target.

  /// `share` is the weight that is still missing above the ties, over the weight of one of them.
  GRADUS_PORTABLE static quantile among_ties(float key, index_t ties, double share) {
    const double needed = std::ceil(share);
    return {key, ties, needed < static_cast<double>(ties) ? (needed > 1 ? static_cast<index_t>(needed) : 1) : ties};
  }
};

/// Going down from the largest key, the one at which the weights add up to `target`; the smallest if they never do.
/// Null weights are all 1. The keys are finite, and there is at least one. Each round makes a histogram and keeps the
/// one bucket that holds the answer, in `scratch`, which has room for 2 * count and may be `keys`.
GRADUS_PORTABLE inline quantile find_quantile(const float* keys, const float* weights, index_t count, double target,
                                              float* scratch) {
  constexpr int buckets = 128;
  float* kept_weights = scratch + count;
  while (true) {
    float low = keys[0];
    float high = keys[0];
    for (index_t i = 1; i < count; ++i) {
      low = keys[i] < low ? keys[i] : low;
      high = keys[i] > high ? keys[i] : high;
    }
    if (low == high) return quantile::among_ties(high, count, target / (weights != nullptr ? weights[0] : 1));

    const double scale = (buckets - 0.5) / (double{high} - low);
    const auto bucket_of = [=](float key) { return static_cast<int>((double{high} - key) * scale); };
    std::array<double, buckets> sums{};
    for (index_t i = 0; i < count; ++i) sums[bucket_of(keys[i])] += weights != nullptr ? weights[i] : 1;
    int chosen = 0;
    while (chosen < buckets - 1 && sums[chosen] < target) target -= sums[chosen++];

    index_t kept = 0;
    for (index_t i = 0; i < count; ++i) {
      if (bucket_of(keys[i]) != chosen) continue;
      if (weights != nullptr) kept_weights[kept] = weights[i];
      scratch[kept++] = keys[i];
    }
    keys = scratch;
    weights = weights != nullptr ? kept_weights : nullptr;
    count = kept;
  }
}

}  // namespace gradus::detail
