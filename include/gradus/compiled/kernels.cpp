// The SIMD kernels, for every instruction set, and the packing of weights.

#include <gradus/compiled/settings.hpp>

#include <gradus/kernels/cpu/attention.ipp>
#include <gradus/kernels/cpu/experts.ipp>
#include <gradus/kernels/cpu/instruction_set.ipp>
#include <gradus/kernels/cpu/layers.ipp>
#include <gradus/kernels/cpu/linear.ipp>
#include <gradus/kernels/cpu/matmul.ipp>
#include <gradus/kernels/cpu/recurrent.ipp>
#include <gradus/kernels/cpu/row_loops.ipp>
#include <gradus/kernels/cpu/selection.ipp>
#include <gradus/kernels/weights/packed_experts.ipp>
#include <gradus/kernels/weights/packing.ipp>
#include <gradus/kernels/weights/row_major.ipp>

namespace gradus::detail {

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
