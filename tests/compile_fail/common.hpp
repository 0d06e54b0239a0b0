#pragma once

// check.py compiles each #ifdef block of this folder by itself. The comment on the #ifdef lists what the diagnostic
// must name, and the line that it must point at ends with "the mistake".

#include <gradus/models.hpp>

using namespace gradus;

template <class... Dims>
using floats = tensor<shape<Dims...>, float, cpu>;

using batch = dim<axis::batch>;
using small = floats<batch, dim<axis::vocab, 100>>;
using large = floats<batch, dim<axis::vocab, 200>>;
using embedded = floats<batch, dim<axis::embed, 100>>;
using integers = tensor<small::shape_type, std::int32_t, cpu>;
using elsewhere = tensor<small::shape_type, float, emulated>;
using loose = tensor<any_shape, any_dtype, any_device>;

/// A value of any type. Nothing here is linked.
template <class T>
T some();

/// What a user would go on to do with a result, which must cause no second error.
template <class X>
void use(const X& x) {
  static_cast<void>(x.sizes());
}
