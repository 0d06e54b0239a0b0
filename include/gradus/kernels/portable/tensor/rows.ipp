#pragma once

#include <gradus/kernels/portable/tensor/rows.hpp>
#include <gradus/runtime/thrust_system.hpp>

#include <thrust/execution_policy.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

namespace gradus::detail {

template <class T>
void order_kernel<T>::operator()(index_t row) const {
  std::int32_t* first = order + row * length;
  thrust::sequence(thrust::seq, first, first + length);
  thrust::sort(thrust::seq, first, first + length, by_value<T>{values + row * length, descending});
}

}  // namespace gradus::detail
