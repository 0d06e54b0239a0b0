#pragma once

// Packs weights into panels, on the host, straight from wherever they lie.

#include <algorithm>
#include <span>
#include <utility>

#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/runtime/array.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus::detail {

/// Calls `visit.template operator()<Block>()` for a format other than `stored`.
template <class Visitor>
void with_block_type(weight_format format, const Visitor& visit) {
  switch (format) {
    case weight_format::f16: return visit.template operator()<f16_block>();
    case weight_format::bf16: return visit.template operator()<bf16_block>();
    case weight_format::q8: return visit.template operator()<q8_block>();
    case weight_format::q6: return visit.template operator()<q6_block>();
    case weight_format::q4: return visit.template operator()<q4_block>();
    default: return visit.template operator()<f32_block>();
  }
}

struct packed_weights {
  storage memory;
  const std::byte* data = nullptr;
  weight_format format = weight_format::f32;
  index_t inputs = 0;
  index_t outputs = 0;
  index_t bytes = 0;

  template <class Block>
  [[nodiscard]] packed_matrix<Block> as() const {
    return {reinterpret_cast<const Block*>(data), inputs, outputs};
  }
};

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
  return {slab, slab.data() + std::exchange(used, used + round_up(bytes, 64))};
}

inline weight_format format_for(std::span<const array> parts, weight_format wanted) {
  if (wanted != weight_format::stored) return wanted;
  const auto all_are = [&](dtype type) {
    return std::all_of(parts.begin(), parts.end(), [&](const array& part) { return part.type == type; });
  };
  return all_are(dtype::bf16) ? weight_format::bf16 : all_are(dtype::f16) ? weight_format::f16 : weight_format::f32;
}

/// Packs host matrices [outputs, inputs] as if they were one, joined along their outputs. `after_reading` is called
/// every few million weights, so that the pages of a mapped file need not pile up.
inline packed_weights pack(std::span<const array> parts, weight_format format, device_id device,
                           task_reference<> after_reading) {
  packed_weights packed{{}, nullptr, format_for(parts, format), parts.front().sizes[1]};
  for (const array& part : parts) packed.outputs += part.sizes[0];
  with_block_type(packed.format, [&]<class Block>() {
    const packed_matrix<Block> layout = packed.as<Block>();
    packed.bytes = layout.block_count() * index_t{sizeof(Block)};
    const std::pair<storage, std::byte*> place = allocate_weights(packed.bytes);
    const index_t chunk = divide_up(index_t{4} << 20, panel_width * std::max<index_t>(1, packed.inputs));
    for (index_t first = 0; first < 2 * layout.pairs(); first += chunk) {
      const index_t count = std::min(chunk, 2 * layout.pairs() - first);
      parallel_for(count, panel_width * packed.inputs, [&](index_t begin, index_t end) {
        for (index_t panel = first + begin; panel < first + end; ++panel) {
          panel_rows rows;
          for (int i = 0; i < panel_width; ++i) rows[i] = row_of(parts, panel * panel_width + i);
          pack_panel(rows, packed.inputs, reinterpret_cast<Block*>(place.second) + layout.first_block(panel));
        }
      });
      after_reading();
    }
    const std::span<const std::byte> on_host(place.second, static_cast<std::size_t>(packed.bytes));
    packed.memory = device == cpu::id ? place.first : uploaded(device, on_host);
    packed.data = device == cpu::id ? place.second : packed.memory.data();
  });
  return packed;
}

}  // namespace gradus::detail
