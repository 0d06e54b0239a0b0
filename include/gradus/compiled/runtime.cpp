// Memory, threads, the checks of the typed shell, and rows of tokens.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/kernels/cpu/strided.ipp>
#include <gradus/kernels/portable/tensor/rows.ipp>
#include <gradus/kernels/portable/tensor/strided.ipp>
#include <gradus/runtime/array.ipp>
#include <gradus/runtime/device_state.ipp>
#include <gradus/runtime/fault.ipp>
#include <gradus/runtime/graph.ipp>
#include <gradus/runtime/launch.ipp>
#include <gradus/runtime/memory_hold.ipp>
#include <gradus/runtime/parallel.ipp>
#include <gradus/runtime/storage.ipp>
#include <gradus/runtime/transfer.ipp>
#include <gradus/tensor/conversions.ipp>
#include <gradus/tensor/tensor.ipp>
#include <gradus/tensor/views.ipp>
#include <gradus/types/enforcement.ipp>
#include <gradus/types/extents.ipp>

template class gradus::sequences<gradus::cpu>;

namespace gradus::detail {

template struct order_kernel<bool>;
template struct order_kernel<std::int8_t>;
template struct order_kernel<std::uint8_t>;
template struct order_kernel<std::int32_t>;
template struct order_kernel<std::int64_t>;
template struct order_kernel<f16>;
template struct order_kernel<bf16>;
template struct order_kernel<float>;
template struct order_kernel<double>;

}  // namespace gradus::detail
