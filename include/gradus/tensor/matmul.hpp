#pragma once

#include <utility>

#include <gradus/kernels/cpu/matmul.hpp>
#include <gradus/kernels/map.hpp>
#include <gradus/tensor/tensor.hpp>

namespace gradus {
namespace detail {

template <class T, class Device>
array multiply_matrices(array a, array b, const extents& result_sizes) {
  extents batch = result_sizes;
  if (a.rank() > 1) batch.erase(batch.rank() - 1);
  if (b.rank() > 1) batch.erase(batch.rank() - 1);
  if (a.rank() == 1) a = with_axis(std::move(a), 0);
  if (b.rank() == 1) b = with_axis(std::move(b), 1);
  a = made_contiguous<T, Device>(a);

  index_t rows = a.sizes[a.rank() - 2];
  if (b.rank() == 2) {  // One right operand for all: the batch is only more rows.
    rows *= element_count(std::exchange(batch, {}));
  }
  const auto batch_strides = [&](const array& x) {
    return broadcast_strides(without_axis(without_axis(x, x.rank() - 1), x.rank() - 2), batch);
  };
  const strided_walk<2> walk{batch, {batch_strides(a), batch_strides(b)}};

  array result = allocate(a.type, a.device, result_sizes);
  with_element<T, elements::numbers>("matmul", a.type, [&]<class U>() {
    launch<Device>(a.device, matmul_kernel<U>{a.as<U>(), b.as<U>(), result.as<U>(), walk.merged(), rows, a.sizes.back(),
                                              b.sizes.back(), b.strides[b.rank() - 2], b.strides.back()});
  });
  return result;
}

}  // namespace detail

/// The matrix product, as NumPy's `matmul` has it. The two inner dimensions must agree in name as well as in size.
template <any_tensor A, any_tensor B>
auto matmul(const A& a, const B& b) {
  using namespace detail;
  static_assert(sizeof(matmul_mistake<A, B>));
  using T = common_dtype<typename A::value_type, typename B::value_type>;
  using Device = common_device<typename A::device_type, typename B::device_type>;
  const auto inferred = infer<rules::matmul>("matmul", shape_of(a), shape_of(b));
  require_same("matmul", a.dtype(), b.dtype());
  require_same("matmul", a.device(), b.device());
  return wrap<tensor<typename decltype(inferred)::type, T, Device>>(
      multiply_matrices<T, Device>(array_of(a), array_of(b), inferred.sizes));
}

}  // namespace gradus
