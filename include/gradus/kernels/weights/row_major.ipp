#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// Gives `weights` a matrix on a GPU. `fill(begin, end, first, stride)` writes the rows of those panels on the host.
[[gnu::noinline]] inline void upload_row_major(device_id gpu, packed_weights& weights,
                                               task_reference<index_t, index_t, std::byte*, index_t> fill) {
  index_t row_bytes = 0;
  with_plain_element(weights.format, [&]<class T>() { row_bytes = as_row_major<T>(weights).stride() * sizeof(T); });
  const index_t panels = divide_up(weights.outputs, panel_width);
  const index_t panel_bytes = panel_width * row_bytes;
  weights.bytes = panels * panel_bytes;
  const storage on_host(cpu::id, weights.bytes);
  parallel_for(panels, panel_bytes, [&](index_t begin, index_t end) {
    std::fill(on_host.data() + begin * panel_bytes, on_host.data() + end * panel_bytes, std::byte{});
    fill(begin, end, on_host.data(), row_bytes);
  });
  weights.memory = uploaded_to_last(gpu, {on_host.data(), static_cast<std::size_t>(weights.bytes)});
  weights.data = weights.memory.data();
}

inline void store_row(std::span<const float> values, weight_format format, std::byte* row) {
  with_plain_element(format, [&]<class T>() {
    std::transform(values.begin(), values.end(), reinterpret_cast<T*>(row), convert<T, float>);
  });
}

GRADUS_DEFINITION packed_weights weights_on(device_id device, std::span<const array> parts, weight_format format,
                                            std::optional<row_reader> read, std::span<const float> importance) {
  packed_weights plain{.memory = {}, .format = format_for(parts, format), .inputs = parts.front().sizes[1]};
  if (device.kind != device_kind::gpu || !is_plain(plain.format))
    return weights_on(device, pack(parts, format, read, importance));
  for (const array& part : parts) plain.outputs += part.sizes[0];
  dtype held = dtype::f32;
  with_plain_element(plain.format, [&]<class T>() { held = dtype_of<T>; });
  upload_row_major(device, plain, [&](index_t begin, index_t end, std::byte* first, index_t stride) {
    std::vector<float> values(static_cast<std::size_t>(plain.inputs));
    panel_source source(parts, read);
    for (index_t panel = begin; panel < end; ++panel) {
      for (index_t output = panel * panel_width; const weight_row& row : source.rows_of(panel)) {
        if (row.data == nullptr) break;
        std::byte* const target = first + output++ * stride;
        if (row.type == held && row.stride == size_in_bytes(held)) {
          std::copy_n(row.data, plain.inputs * row.stride, target);
        } else {
          row.widen(0, plain.inputs, values.data());
          store_row(values, plain.format, target);
        }
      }
    }
  });
  return plain;
}

GRADUS_DEFINITION packed_weights weights_on(device_id device, const array& matrix, weight_format format,
                                            activation_format activations) {
  packed_weights packed = weights_on(device, {&matrix, 1}, format_for(activations, format));
  packed.activations = activations;
  return packed;
}

GRADUS_DEFINITION packed_weights weights_on(device_id device, packed_weights panels) {
  if (device == cpu::id) return panels;
  packed_weights moved = panels;
  if (device.kind != device_kind::gpu || panels.is_mxfp4 || !is_plain(panels.format)) {
    moved.memory = uploaded_to_last(device, {panels.data, static_cast<std::size_t>(panels.bytes)});
    moved.data = moved.memory.data();
    return moved;
  }
  upload_row_major(device, moved, [&](index_t begin, index_t end, std::byte* first, index_t stride) {
    std::vector<float> values(static_cast<std::size_t>(panels.inputs));
    for (index_t output = begin * panel_width; output < std::min(end * panel_width, panels.outputs); ++output) {
      const auto read = [&]<class Block>() {
        panels.as<Block>().for_each_weight(output, [&](index_t input, float weight) { values[input] = weight; });
      };
      with_plain_element(panels.format, [&]<class T>() { read.template operator()<block_of<T>>(); });
      store_row(values, panels.format, first + output * stride);
    }
  });
  return moved;
}

}  // namespace gradus::detail
