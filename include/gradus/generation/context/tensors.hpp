#pragma once

// The tensors that decoding steps pass around.

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/types/token_id.hpp>

namespace gradus {

/// What a prompt carries beside its tokens, such as the features of a sound.
using prompt_payload = tensor<any_shape, any_dtype, any_device>;

/// One value for each row of a batch: a token, a mask, a log-probability.
template <class T, class Device = cpu>
using per_batch = tensor<shape<dim<axis::batch>>, T, Device>;

/// Rows of token ids, side by side.
template <class Device = cpu>
using token_matrix = tensor<shape<dim<axis::batch>, dim<axis::seq>>, token_id, Device>;

/// The scores of the next token of each row.
template <class Device = cpu, index_t Vocabulary = dynamic>
using score_matrix = tensor<shape<dim<axis::batch>, dim<axis::vocab, Vocabulary>>, float, Device>;

/// What a model gives: scores at one or more of the last positions of each row.
template <class Device = cpu, index_t Vocabulary = dynamic>
using logit_tensor = tensor<shape<dim<axis::batch>, dim<axis::seq>, dim<axis::vocab, Vocabulary>>, float, Device>;

/// A layer's output at the positions that were asked for.
template <class Device = cpu, index_t Embed = dynamic>
using hidden_tensor = tensor<shape<dim<axis::batch>, dim<axis::seq>, dim<axis::embed, Embed>>, float, Device>;

namespace detail {

/// `x` as the type that a step works with, checked as `checked` would but in the step's name.
template <class To, class X>
To checked_as(std::string_view operation, const X& x) {
  static_assert(sizeof(learning_mistake<To, X>));
  return wrap_checked<To>(operation, array_of(x));
}

template <class X>
inline constexpr int static_rank =
    declared_shape<typename X::shape_type>.ranked ? declared_shape<typename X::shape_type>.rank() : -1;

/// What logits of type `X` are held to: [batch, vocab] if that is their rank, and else [batch, seq, vocab].
template <class X, class Device>
using expected_logits = std::conditional_t<static_rank<X> == 2, score_matrix<Device>, logit_tensor<Device>>;

template <class Device>
score_matrix<Device> last_position(std::string_view operation, array logits) {
  if (logits.rank() != 2) {
    wrap_checked<logit_tensor<Device>>(operation, logits);
    const index_t last = checked_position(operation, -1, logits.sizes[1]);
    logits = without_axis(narrowed(std::move(logits), 1, last, 1), 1);
  }
  return wrap_checked<score_matrix<Device>>(operation, std::move(logits));
}

template <class T, class Device, class Value>
per_batch<T, Device> batch_of(std::span<const Value> values) {
  return from_values<per_batch<T, Device>>({values.size()}, values);
}

/// Makes `x` a new tensor of `size` elements, and gives those to be written.
template <class T, class Device>
T* renewed(per_batch<T, Device>& x, index_t size) {
  auto [fresh, cells] = uninitialised<per_batch<T, Device>>({size});
  x = std::move(fresh);
  return cells;
}

template <class X>
auto on_host(const X& x) {
  return to_vector(to<cpu>(x));
}

}  // namespace detail
}  // namespace gradus
