#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <gradus/kernels/weights/packing.hpp>

namespace gradus::detail {

/// Matrices of one shape and format, at least one, with a table of their addresses on their device.
struct packed_experts {
  std::vector<packed_weights> each;
  storage addresses{};

  [[nodiscard]] index_t size() const noexcept { return std::ssize(each); }
  [[nodiscard]] index_t inputs() const noexcept { return each.front().inputs; }
  [[nodiscard]] index_t outputs() const noexcept { return each.front().outputs; }
};

/// Fills in the addresses.
std::shared_ptr<const packed_experts> experts_on(device_id device, packed_experts matrices);

/// From a host array [expert, outputs, inputs].
std::shared_ptr<const packed_experts> experts_on(device_id device, const array& stacked, weight_format format,
                                                 activation_format activations);

/// From bytes as checkpoints have them: `codes` [outputs, blocks, 16], and `exponents` [outputs, blocks].
packed_weights pack_mxfp4(const array& codes, const array& exponents, device_id device);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/weights/packed_experts.ipp>
#endif
