// The SIMD kernels, for every instruction set, and the packing of weights.

#include <gradus/compiled/settings.hpp>

#include <gradus/kernels/cpu/attention.ipp>
#include <gradus/kernels/cpu/float_map.ipp>
#include <gradus/kernels/cpu/instruction_set.ipp>
#include <gradus/kernels/cpu/layers.ipp>
#include <gradus/kernels/cpu/linear.ipp>
#include <gradus/kernels/cpu/matmul.ipp>
#include <gradus/kernels/cpu/row_loops.ipp>
#include <gradus/kernels/cpu/rows.ipp>
#include <gradus/kernels/cpu/selection.ipp>
#include <gradus/kernels/weights/packing.ipp>
#include <gradus/kernels/weights/row_major.ipp>

namespace gradus::detail {

template void map_floats<functions::add>(const float_span&);
template void map_floats<functions::subtract>(const float_span&);
template void map_floats<functions::multiply>(const float_span&);
template void map_floats<functions::divide>(const float_span&);
template void map_floats<functions::minimum>(const float_span&);
template void map_floats<functions::maximum>(const float_span&);
template void map_floats<functions::pow>(const float_span&);
template void map_floats<functions::negate>(const float_span&);
template void map_floats<functions::abs>(const float_span&);
template void map_floats<functions::relu>(const float_span&);
template void map_floats<functions::exp>(const float_span&);
template void map_floats<functions::log>(const float_span&);
template void map_floats<functions::log1p>(const float_span&);
template void map_floats<functions::sqrt>(const float_span&);
template void map_floats<functions::rsqrt>(const float_span&);
template void map_floats<functions::tanh>(const float_span&);
template void map_floats<functions::erf>(const float_span&);
template void map_floats<functions::floor>(const float_span&);
template void map_floats<functions::sigmoid>(const float_span&);
template void map_floats<functions::softplus>(const float_span&);
template void map_floats<functions::box_muller>(const float_span&);
template void run_on_cpu(const reduce_kernel<functions::add, float>&);
template void run_on_cpu(const reduce_kernel<functions::minimum, float>&);
template void run_on_cpu(const reduce_kernel<functions::maximum, float>&);
template void run_on_cpu(const matmul_kernel<float>&);
template void run_on_cpu(const linear_kernel<f32_block>&);
template void run_on_cpu(const linear_kernel<f16_block>&);
template void run_on_cpu(const linear_kernel<bf16_block>&);
template void run_on_cpu(const linear_kernel<q8_block>&);
template void run_on_cpu(const linear_kernel<q6_block>&);
template void run_on_cpu(const linear_kernel<q4_block>&);
template void run_on_cpu(const attention_kernel<float>&);
template void run_on_cpu(const attention_kernel<f16>&);
template void run_on_cpu(const attention_kernel<fp8>&);

}  // namespace gradus::detail
