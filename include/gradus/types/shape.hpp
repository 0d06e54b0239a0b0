#pragma once

#include <gradus/types/extents.hpp>

namespace gradus {

/// The name that matches every other.
struct unnamed;

/// Names for dimensions. Any type will do as a name, complete or not.
namespace axis {
struct batch;     ///< The rows of a batch.
struct seq;       ///< The positions in a row.
struct vocab;     ///< The tokens of a vocabulary.
struct embed;     ///< The features of a token.
struct hidden;    ///< The inside of a feed-forward layer.
struct head;      ///< Attention heads.
struct head_dim;  ///< The features of one head.
struct token;     ///< The tokens of a ragged batch, packed end to end.
struct top;       ///< The elements that `topk` keeps.
}  // namespace axis

/// One dimension of a shape. Its name and its size are each known or not.
template <class Name = unnamed, index_t Size = dynamic>
struct dim {
  static_assert(Size >= 0 || Size == dynamic, "gradus: a dimension's size cannot be negative");
  using name = Name;                     ///< `unnamed` if it is not known.
  static constexpr index_t size = Size;  ///< `dynamic` if it is not known.
};

/// A tensor's axes, each a `dim`: `shape<dim<axis::batch>, dim<axis::embed, 768>>`.
template <class... Dims>
struct shape {
  static_assert(sizeof...(Dims) <= max_rank, "gradus: a shape has at most 8 dimensions");
};

/// In place of a shape: even the rank is known only at run time.
struct any_shape {};

/// Chooses an axis by its position. A negative one counts from the end.
template <int Position>
struct nth {};

namespace detail {

template <class T>
inline constexpr bool is_dim = false;
template <class Name, index_t Size>
inline constexpr bool is_dim<dim<Name, Size>> = true;

template <class T>
inline constexpr bool is_shape = std::same_as<T, any_shape>;
template <class... Dims>
inline constexpr bool is_shape<shape<Dims...>> = (is_dim<Dims> && ...);

}  // namespace detail
}  // namespace gradus
