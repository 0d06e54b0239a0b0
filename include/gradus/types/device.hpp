#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include <gradus/types/failure.hpp>

namespace gradus {

enum class device_kind : std::uint8_t { cpu, emulated, gpu };

/// A device as a run-time value.
struct device_id {
  device_kind kind = device_kind::cpu;
  int index = 0;

  friend constexpr bool operator==(device_id, device_id) = default;
};

/// Host memory, with SIMD kernels and threads.
struct cpu {
  static constexpr device_id id{device_kind::cpu};
};

/// Host memory under a GPU's rules: portable kernels only, explicit transfers, and errors that surface at the next
/// transfer to the host. It tests device logic on a machine with no GPU.
struct emulated {
  static constexpr device_id id{device_kind::emulated};
};

/// A CUDA device. One .cu file of the program must include <gradus/cuda.hpp>.
template <int Index>
struct gpu {
  static constexpr device_id id{device_kind::gpu, Index};
};

/// In place of a device: it is known only at run time.
struct any_device {};

template <class T>
concept known_device = std::same_as<decltype(T::id), const device_id>;

inline std::string to_string(device_id device) {
  if (device.kind == device_kind::gpu) return detail::concat("gpu<", device.index, ">");
  return device.kind == device_kind::cpu ? "cpu" : "emulated";
}

namespace detail {

template <class Device, class Candidate>
inline constexpr bool may_be_on = std::same_as<Device, Candidate> || std::same_as<Device, any_device>;

template <known_device Device>
inline constexpr bool is_gpu = Device::id.kind == device_kind::gpu;

}  // namespace detail
}  // namespace gradus
