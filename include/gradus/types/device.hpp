#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include <gradus/types/failure.hpp>

namespace gradus {

/// The kinds of device, as values.
enum class device_kind : std::uint8_t {
  cpu,       ///< That of `gradus::cpu`.
  emulated,  ///< That of `gradus::emulated`.
  gpu        ///< That of any `gradus::gpu`.
};

/// A device as a run-time value.
struct device_id {
  device_kind kind = device_kind::cpu;  ///< Which kind.
  int index = 0;                        ///< Which GPU.

  /// Whether both are the same device.
  friend constexpr bool operator==(device_id, device_id) = default;
};

/// Host memory, with SIMD kernels and threads.
struct cpu {
  static constexpr device_id id{device_kind::cpu};  ///< This device as a value.
};

/// Host memory under a GPU's rules: portable kernels only, explicit transfers, and errors that surface at the next
/// transfer to the host. It tests device logic on a machine with no GPU.
struct emulated {
  static constexpr device_id id{device_kind::emulated};  ///< This device as a value.
};

/// A CUDA device. One .cu file of the program must include <gradus/cuda.hpp>.
template <int Index>
struct gpu {
  static constexpr device_id id{device_kind::gpu, Index};  ///< This device as a value.
};

/// In place of a device: it is known only at run time.
struct any_device {};

/// `cpu`, `emulated` or `gpu<N>`, as opposed to `any_device`.
template <class T>
concept known_device = std::same_as<decltype(T::id), const device_id>;

/// The device's name, such as `cpu` or `gpu<0>`.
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
