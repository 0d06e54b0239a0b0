#pragma once

#include <algorithm>
#include <vector>

#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/runtime/parallel.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION packed_weights weights_on(device_id device, std::span<const array> parts, weight_format format,
                                            task_reference<> after_reading) {
  if (device.kind != device_kind::gpu) return pack(parts, format, device, after_reading);
  packed_weights plain{.memory = {}, .format = format_for(parts, format), .inputs = parts.front().sizes[1]};
  for (const array& part : parts) plain.outputs += part.sizes[0];
  with_plain_element(plain.format, [&]<class T>() {
    const storage on_host = storage_for<T>(cpu::id, plain.outputs * plain.inputs);
    parallel_for(plain.outputs, 4 * plain.inputs, [&](index_t begin, index_t end) {
      std::vector<float> values(static_cast<std::size_t>(plain.inputs));
      for (index_t output = begin; output < end; ++output) {
        row_of(parts, output).widen(0, plain.inputs, values.data());
        std::transform(values.begin(), values.end(), on_host.data<T>() + output * plain.inputs, convert<T, float>);
      }
    });
    plain.bytes = plain.outputs * plain.inputs * index_t{sizeof(T)};
    plain.memory = uploaded<std::byte>(device, {on_host.data(), static_cast<std::size_t>(plain.bytes)});
  });
  after_reading();
  plain.data = plain.memory.data();
  return plain;
}

}  // namespace gradus::detail
