// Memory, threads, the checks of the typed shell, rows of tokens, and their cache.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/kernels/cpu/strided.ipp>
#include <gradus/kernels/portable/tensor/strided.ipp>
#include <gradus/models/running/readings.ipp>
#include <gradus/nn/cache_rows.ipp>
#include <gradus/nn/state_layout.ipp>
#include <gradus/runtime/array.ipp>
#include <gradus/runtime/device_state.ipp>
#include <gradus/runtime/fault.ipp>
#include <gradus/runtime/graph.ipp>
#include <gradus/runtime/lockstep.ipp>
#include <gradus/runtime/machine.ipp>
#include <gradus/runtime/memory_hold.ipp>
#include <gradus/runtime/parallel.ipp>
#include <gradus/runtime/storage.ipp>
#include <gradus/runtime/transfer.ipp>
#include <gradus/tensor/conversions.ipp>
#include <gradus/tensor/reductions.ipp>
#include <gradus/tensor/tensor.ipp>
#include <gradus/tensor/views.ipp>
#include <gradus/types/enforcement.ipp>
#include <gradus/types/extents.ipp>

template class gradus::sequences<gradus::cpu>;
