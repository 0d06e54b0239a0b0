#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

#include <gradus/kernels/weights/mxfp4.hpp>
#include <gradus/kernels/weights/packed_experts.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION std::shared_ptr<const packed_experts> experts_on(device_id device, packed_experts matrices) {
  if (matrices.each.empty()) fail(failure_code::invalid_argument, "expert_linear: there are no experts");
  std::vector<const std::byte*> addresses;
  for (const packed_weights& one : matrices.each) {
    if (one.format != matrices.each.front().format || one.is_mxfp4 != matrices.each.front().is_mxfp4)
      fail(failure_code::unsupported, "expert_linear: the experts differ in dtype; choose one with the option weights");
    addresses.push_back(one.data);
  }
  matrices.addresses = uploaded<const std::byte*>(device, addresses);
  return std::make_shared<const packed_experts>(std::move(matrices));
}

GRADUS_DEFINITION std::shared_ptr<const packed_experts> experts_on(device_id device, const array& stacked,
                                                                   weight_format format,
                                                                   activation_format activations) {
  packed_experts matrices;
  for (index_t expert = 0; expert < stacked.sizes[0]; ++expert) {
    const array one = without_axis(narrowed(stacked, 0, expert, 1), 0);
    matrices.each.push_back(weights_on(device, one, format, activations));
  }
  return experts_on(device, std::move(matrices));
}

GRADUS_DEFINITION packed_weights pack_mxfp4(const array& codes, const array& exponents, device_id device) {
  const index_t blocks = exponents.sizes[1];
  packed_weights packed{
      .memory = {}, .inputs = blocks * mxfp4_block::depth, .outputs = exponents.sizes[0], .is_mxfp4 = true};
  const packed_matrix<mxfp4_block> layout = packed.as<mxfp4_block>();
  packed.bytes = layout.bytes();
  const storage on_host(cpu::id, packed.bytes);
  std::fill_n(on_host.data(), packed.bytes, std::byte{});
  const std::byte* word = codes.data;
  for (index_t output = 0; output < packed.outputs; ++output) {
    mxfp4_block* panel = on_host.data<mxfp4_block>() + layout.first_block(output / panel_width);
    for (index_t i = 0; i < blocks; ++i) {
      panel[i].exponents[output % panel_width] = exponents.as<std::uint8_t>()[output * blocks + i];
      for (auto& plane : panel[i].planes)
        std::memcpy(&plane[output % panel_width], std::exchange(word, word + sizeof plane[0]), sizeof plane[0]);
    }
  }
  packed.memory = on_host;
  packed.data = on_host.data();
  return weights_on(device, std::move(packed));
}

}  // namespace gradus::detail
