#pragma once

#include <gradus/kernels/weights/quantised.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

template <class T, int Depth>
void run_on_cpu(const linear_kernel<float_block<T, Depth>>& work);

template <int Bits>
void run_on_cpu(const linear_kernel<integer_block<Bits>>& work);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/linear.ipp>
#endif
