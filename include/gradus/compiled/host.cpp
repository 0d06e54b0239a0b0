// What `generate`, backends and pipelines do on the host, whatever the device, and the loops of `emulated`.

#include <gradus/compiled/settings.hpp>

#include <gradus/generation/loop/ledger.ipp>
#include <gradus/generation/loop/record_core.ipp>
#include <gradus/generation/options/resolution.ipp>
#include <gradus/kernels/portable/tensor/sort.ipp>
#include <gradus/pipeline/text_stream.ipp>
#include <gradus/pipeline/text_writer.ipp>
#include <gradus/runtime/launch.ipp>
#include <gradus/serving/answer_channel.ipp>
#include <gradus/serving/current_failure.ipp>
#include <gradus/serving/options.ipp>

namespace gradus::detail {

template struct sort_rows_kernel<std::uint32_t>;
template struct sort_rows_kernel<std::uint64_t>;

}  // namespace gradus::detail
