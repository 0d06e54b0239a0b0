// The SIMD kernels, for every instruction set, and the packing of weights.

#include <gradus/compiled/settings.hpp>

#include <gradus/kernels/cpu/attention.ipp>
#include <gradus/kernels/cpu/experts.ipp>
#include <gradus/kernels/cpu/float_map.ipp>
#include <gradus/kernels/cpu/instruction_set.ipp>
#include <gradus/kernels/cpu/layers.ipp>
#include <gradus/kernels/cpu/linear.ipp>
#include <gradus/kernels/cpu/matmul.ipp>
#include <gradus/kernels/cpu/recurrent.ipp>
#include <gradus/kernels/cpu/row_loops.ipp>
#include <gradus/kernels/cpu/rows.ipp>
#include <gradus/kernels/cpu/selection.ipp>
#include <gradus/kernels/weights/packed_experts.ipp>
#include <gradus/kernels/weights/packing.ipp>
#include <gradus/kernels/weights/row_major.ipp>

namespace gradus::detail {

template float_loop float_loop_for<functions::add, float>();
template float_loop float_loop_for<functions::subtract, float>();
template float_loop float_loop_for<functions::multiply, float>();
template float_loop float_loop_for<functions::divide, float>();
template float_loop float_loop_for<functions::minimum, float>();
template float_loop float_loop_for<functions::maximum, float>();
template float_loop float_loop_for<functions::pow, float>();
template float_loop float_loop_for<functions::clamp, float>();
template float_loop float_loop_for<functions::choose, float>();
template float_loop float_loop_for<functions::negate, float>();
template float_loop float_loop_for<functions::abs, float>();
template float_loop float_loop_for<functions::relu, float>();
template float_loop float_loop_for<functions::exp, float>();
template float_loop float_loop_for<functions::log, float>();
template float_loop float_loop_for<functions::log1p, float>();
template float_loop float_loop_for<functions::sqrt, float>();
template float_loop float_loop_for<functions::rsqrt, float>();
template float_loop float_loop_for<functions::tanh, float>();
template float_loop float_loop_for<functions::erf, float>();
template float_loop float_loop_for<functions::floor, float>();
template float_loop float_loop_for<functions::sigmoid, float>();
template float_loop float_loop_for<functions::softplus, float>();
template float_loop float_loop_for<functions::box_muller, float>();
template float_loop float_loop_for<functions::identity, float>();
template float_loop float_loop_for<functions::identity, std::int32_t>();
template float_loop float_loop_for<functions::identity, f16>();
template float_loop float_loop_for<functions::identity, bf16>();
template float_loop float_loop_for<functions::equal, bool>();
template float_loop float_loop_for<functions::not_equal, bool>();
template float_loop float_loop_for<functions::less, bool>();
template float_loop float_loop_for<functions::less_equal, bool>();
template float_loop float_loop_for<functions::greater, bool>();
template float_loop float_loop_for<functions::greater_equal, bool>();
template float_loop float_loop_for<functions::isnan, bool>();
template float_loop float_loop_for<functions::isfinite, bool>();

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
template void run_on_cpu(const expert_kernel<packed_matrix<f32_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<f16_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<bf16_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<q8_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<q6_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<q4_block>>&);
template void run_on_cpu(const expert_kernel<packed_matrix<mxfp4_block>>&);
template void run_on_cpu(const attention_kernel<float>&);
template void run_on_cpu(const attention_kernel<f16>&);
template void run_on_cpu(const attention_kernel<fp8>&);

}  // namespace gradus::detail
