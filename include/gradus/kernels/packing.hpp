#pragma once

// Packs weights into panels, on the host, straight from wherever they lie.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include <gradus/kernels/array.hpp>
#include <gradus/kernels/cpu/parallel.hpp>
#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/rounding.hpp>
#include <gradus/kernels/transfer.hpp>

namespace gradus {

/// How a layer holds its weights.
enum class weight_format {
  stored,  ///< The checkpoint's own dtype, so that every value is kept exactly.
  f32,
  f16,
  bf16,
  q8,  ///< 8.25 bits a weight: integers, with a scale for each 64.
  q6,  ///< 6.5 bits, with a scale for each 32.
  q4,  ///< 4.5 bits, with a scale for each 32. A model's embedding and head, which suffer most, are then held as q6.
};

namespace detail {

/// Calls `visit.template operator()<Step>()` for a format other than `stored`.
template <class Visitor>
void with_step(weight_format format, const Visitor& visit) {
  switch (format) {
    case weight_format::f16: return visit.template operator()<f16_step>();
    case weight_format::bf16: return visit.template operator()<bf16_step>();
    case weight_format::q8: return visit.template operator()<q8_step>();
    case weight_format::q6: return visit.template operator()<q6_step>();
    case weight_format::q4: return visit.template operator()<q4_step>();
    default: return visit.template operator()<f32_step>();
  }
}

struct packed_weights {
  storage memory;
  const std::byte* data = nullptr;
  weight_format format = weight_format::f32;
  index_t inputs = 0;
  index_t outputs = 0;
  index_t bytes = 0;

  template <class Step>
  [[nodiscard]] packed_matrix<Step> as() const {
    return {reinterpret_cast<const Step*>(data), inputs, outputs};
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

/// The weights of one output. Checkpoints do not align their data, so it is read as bytes.
struct weight_row {
  const std::byte* data = nullptr;
  index_t stride = 0;  ///< In bytes.
  dtype type = dtype::f32;

  template <class T>
  [[nodiscard]] T at(index_t input) const {
    T value;
    std::memcpy(&value, data + input * stride, sizeof value);
    return value;
  }

  void widen(index_t first, index_t count, float* out) const {
    with_element<any_dtype, elements::floating_point>("weights", type, [&]<class T>() {
      for (index_t i = 0; i < count; ++i) out[i] = convert<float>(at<T>(first + i));
    });
  }
};

using panel_rows = std::array<weight_row, panel_width>;

inline weight_row row_of(std::span<const array> parts, index_t output) {
  for (const array& part : parts) {
    const index_t element_bytes = size_in_bytes(part.type);
    if (output < part.sizes[0]) {
      return {part.data + output * part.strides[0] * element_bytes, part.strides[1] * element_bytes, part.type};
    }
    output -= part.sizes[0];
  }
  return {};
}

/// Copies whole steps that need no conversion, and gives their number.
template <class Step>
index_t copy_steps(const panel_rows& /*rows*/, index_t /*inputs*/, Step* /*panel*/) {
  return 0;
}

template <class T, int Depth>
index_t copy_steps(const panel_rows& rows, index_t inputs, float_step<T, Depth>* panel) {
  const auto ready = [](const weight_row& row) {
    return row.data != nullptr && row.type == dtype_of<T> && (Depth == 1 || row.stride == sizeof(T));
  };
  if (!std::all_of(rows.begin(), rows.end(), ready)) return 0;
  for (index_t step = 0; step < inputs / Depth; ++step) {
    for (int output = 0; output < panel_width; ++output) {
      panel[step].weights[output] = rows[output].at<std::array<T, Depth>>(step * Depth);
    }
  }
  return inputs / Depth;
}

template <class Step>
void pack_panel(const panel_rows& rows, index_t inputs, Step* panel) {
  constexpr index_t run = 64;
  for (index_t first = copy_steps(rows, inputs, panel) * Step::depth; first < inputs; first += run) {
    const index_t count = std::min(run, inputs - first);
    for (int output = 0; output < panel_width; ++output) {
      std::array<float, run> values{};
      if (rows[output].data != nullptr) rows[output].widen(first, count, values.data());
      for (index_t i = 0; i < count; i += Step::depth)
        round_into(panel[(first + i) / Step::depth], output, values.data() + i);
    }
  }
}

inline weight_format format_for(std::span<const array> parts, weight_format wanted) {
  if (wanted != weight_format::stored) return wanted;
  const auto all_are = [&](dtype type) {
    return std::all_of(parts.begin(), parts.end(), [&](const array& part) { return part.type == type; });
  };
  return all_are(dtype::bf16) ? weight_format::bf16 : all_are(dtype::f16) ? weight_format::f16 : weight_format::f32;
}

/// Packs host matrices [outputs, inputs] as if they were one, joined along their outputs.
inline packed_weights pack(std::span<const array> parts, weight_format format, device_id device) {
  packed_weights packed{{}, nullptr, format_for(parts, format), parts.front().sizes[1]};
  for (const array& part : parts) packed.outputs += part.sizes[0];
  with_step(packed.format, [&]<class Step>() {
    const packed_matrix<Step> layout = packed.as<Step>();
    packed.bytes = layout.step_count() * index_t{sizeof(Step)};
    const std::pair<storage, std::byte*> place = allocate_weights(packed.bytes);
    parallel_for(2 * layout.pairs(), panel_width * packed.inputs, [&](index_t begin, index_t end) {
      for (index_t panel = begin; panel < end; ++panel) {
        panel_rows rows;
        for (int i = 0; i < panel_width; ++i) rows[i] = row_of(parts, panel * panel_width + i);
        pack_panel(rows, packed.inputs, reinterpret_cast<Step*>(place.second) + panel * layout.steps_per_panel());
      }
    });
    const std::span<const std::byte> on_host(place.second, static_cast<std::size_t>(packed.bytes));
    packed.memory = device == cpu::id ? place.first : uploaded(device, on_host);
    packed.data = device == cpu::id ? place.second : packed.memory.data();
  });
  return packed;
}

}  // namespace detail
}  // namespace gradus
