#pragma once

#include <algorithm>
#include <vector>

#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION packed_weights weights_on(device_id device, std::span<const array> parts, weight_format format,
                                            std::optional<row_reader> read, std::span<const float> smoothing) {
  if (device.kind != device_kind::gpu) return pack(parts, format, device, read, smoothing);
  packed_weights plain{.memory = {}, .format = format_for(parts, format), .inputs = parts.front().sizes[1]};
  for (const array& part : parts) plain.outputs += part.sizes[0];
  with_plain_element(plain.format, [&]<class T>() {
    const storage on_host = storage_for<T>(cpu::id, plain.outputs * plain.inputs);
    const index_t panels = divide_up(plain.outputs, panel_width);
    parallel_for(panels, 4 * plain.inputs * panel_width, [&](index_t begin, index_t end) {
      std::vector<float> values(static_cast<std::size_t>(plain.inputs));
      panel_source source(parts, read);
      for (index_t panel = begin; panel < end; ++panel) {
        for (index_t output = panel * panel_width; const weight_row& row : source.rows_of(panel)) {
          if (row.data == nullptr) break;
          row.widen(0, plain.inputs, values.data());
          std::transform(values.begin(), values.end(), on_host.data<T>() + output++ * plain.inputs, convert<T, float>);
        }
      }
    });
    plain.bytes = plain.outputs * plain.inputs * index_t{sizeof(T)};
    plain.memory = uploaded<std::byte>(device, {on_host.data(), static_cast<std::size_t>(plain.bytes)});
  });
  plain.data = plain.memory.data();
  return plain;
}

GRADUS_DEFINITION packed_weights weights_on(device_id device, const array& matrix, weight_format format,
                                            activation_format activations) {
  packed_weights packed = weights_on(device, {&matrix, 1}, format_for(activations, format));
  packed.activations = activations;
  return packed;
}

}  // namespace gradus::detail
