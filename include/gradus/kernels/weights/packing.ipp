#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include <gradus/kernels/weights/packing.hpp>
#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/kernels/weights/smoothing.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Memory for weights, cut from slabs. Most matrices are too small to get huge pages on their own.
inline std::pair<storage, std::byte*> allocate_weights(index_t bytes) {
  constexpr index_t slab_bytes = index_t{64} << 20;
  constexpr index_t smallest = index_t{64} << 10;
  thread_local storage slab;
  thread_local index_t used = slab_bytes;
  if (bytes < smallest || bytes > slab_bytes / 2) {
    storage own(cpu::id, bytes);
    return {own, own.data()};
  }
  if (slab.exclusive()) used = 0;
  if (used + bytes > slab_bytes) {
    slab = storage(cpu::id, slab_bytes);
    used = 0;
  }
  return {slab, slab.data() + std::exchange(used, used + bytes)};
}

GRADUS_DEFINITION weight_format format_for(std::span<const array> parts, weight_format wanted) {
  if (wanted != weight_format::stored) return wanted;
  const auto all_are = [&](dtype type) {
    return std::all_of(parts.begin(), parts.end(), [&](const array& part) { return part.type == type; });
  };
  return all_are(dtype::bf16) ? weight_format::bf16 : all_are(dtype::f16) ? weight_format::f16 : weight_format::f32;
}

GRADUS_DEFINITION weight_format format_for(activation_format activations, weight_format wanted) {
  if (activations == activation_format::f32) return wanted;
  if (wanted != weight_format::stored && wanted != weight_format::bf16)
    fail(failure_code::invalid_argument,
         "activations: bf16 goes only with weights in bf16, so leave out one of the two");
  return weight_format::bf16;
}

GRADUS_DEFINITION packed_weights pack(std::span<const array> parts, weight_format format,
                                      std::optional<row_reader> read, std::span<const float> importance) {
  packed_weights packed{{}, nullptr, format_for(parts, format), parts.front().sizes[1]};
  for (const array& part : parts) packed.outputs += part.sizes[0];
  with_block_type(packed.format, [&]<class Block>() {
    const packed_matrix<Block> layout = packed.as<Block>();
    packed.bytes = layout.bytes();
    const std::pair<storage, std::byte*> place = allocate_weights(packed.bytes);
    std::tie(packed.memory, packed.data) = place;
    auto* const blocks = reinterpret_cast<Block*>(place.second);
    auto* const factors = reinterpret_cast<float*>(blocks + layout.block_count());
    if (const std::span all(factors, static_cast<std::size_t>(layout.factor_count())); !all.empty())
      set_factors(all, importance.empty() ? guessed_importance(parts, read, 2 * layout.pairs()) : importance);
    parallel_for(2 * layout.pairs(), panel_width * packed.inputs, [&](index_t begin, index_t end) {
      panel_source source(parts, read);
      for (index_t panel = begin; panel < end; ++panel) {
        pack_panel(source.rows_of(panel), packed.inputs, factors, blocks + layout.first_block(panel));
      }
    });
  });
  return packed;
}

GRADUS_DEFINITION input_powers::input_powers(index_t inputs) : sums(static_cast<std::size_t>(inputs)) {}

GRADUS_DEFINITION void input_powers::add(const float* x, index_t count) {
  for (rows += count; count > 0; --count) {
    for (double& sum : sums) {
      const double value = *x++;
      sum += value * value;
    }
  }
}

GRADUS_DEFINITION void widen_into(const array& source, float* out) {
  weight_row{source.data, size_in_bytes(source.type), source.type}.widen(0, source.count(), out);
}

}  // namespace gradus::detail
