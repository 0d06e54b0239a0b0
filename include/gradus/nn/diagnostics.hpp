#pragma once

// The mistakes in the sizes of layers, reported as those of types/diagnostics.hpp are.

#include <gradus/types/diagnostics.hpp>
#include <gradus/types/extents.hpp>

namespace gradus {

template <index_t Heads, index_t KvHeads>
struct heads_do_not_group {
  static_assert(Heads % KvHeads == 0, "gradus: the queries' heads must be a multiple of the keys' heads");
};

template <class Up, class Down>
struct inner_sizes_differ {
  static_assert(detail::holds<Up>, "gradus: `up` must give as many features as `down` takes, or twice that if gated");
};

namespace detail {

template <index_t Heads, index_t KvHeads>
using grouping_mistake = unless<Heads <= 0 || KvHeads <= 0 || Heads % KvHeads == 0, heads_do_not_group<Heads, KvHeads>>;

/// `count` times `size`, if both are known.
constexpr index_t known_product(index_t count, index_t size) {
  return count == dynamic || size == dynamic ? dynamic : count * size;
}

}  // namespace detail
}  // namespace gradus
