#pragma once

// Pointwise work on arrays. `T` and `Device` may be unknown; when they are known, less code is instantiated.

#include <utility>

#include <gradus/kernels/cpu/float_map.hpp>
#include <gradus/kernels/portable/tensor/any_map.hpp>
#include <gradus/runtime/array.hpp>
#include <gradus/runtime/transfer.hpp>

namespace gradus::detail {

template <class Source>
struct map_input {
  Source source;
  extents strides;
};

template <class T>
map_input<elements_of<T>> input_for(const array& out, const array& source) {
  return {{source.as<T>()}, broadcast_strides(source, out.sizes)};
}

/// A scalar ignores its offsets, so it takes the strides that hinder merging least.
template <class T>
map_input<scalar_of<T>> input_for(const array& out, T value) {
  return {{value}, out.strides};
}

template <class... Strides>
[[gnu::noinline]] strided_walk<1 + sizeof...(Strides)> walk_over(const array& out, const Strides&... strides) {
  return strided_walk<1 + sizeof...(Strides)>{out.sizes, {out.strides, strides...}}.merged();
}

template <class Function, class Out, class Device, class... Sources>
void map_into(const array& out, const map_input<Sources>&... inputs) {
  constexpr std::size_t arrays = 1 + sizeof...(Sources);
  using body = map_body<Function, Out, std::index_sequence_for<Sources...>, Sources...>;
  launch<Device>(out.device,
                 strided_kernel<body, arrays>{{{inputs.source}..., out.as<Out>()}, walk_over(out, inputs.strides...)});
}

/// Copies `source`, broadcast, over `target`.
template <class T, class Device>
[[gnu::noinline]] void copy_into(const array& target, const array& source) {
  with_element<T>("copy", target.type,
                  [&]<class U>() { map_into<functions::identity, U, Device>(target, input_for<U>(target, source)); });
}

template <class T, class Device>
[[gnu::noinline]] array copy_of(const array& source) {
  array copy = allocate(source.type, source.device, source.sizes);
  copy_into<T, Device>(copy, source);
  return copy;
}

template <class T, class Device>
[[gnu::noinline]] array made_contiguous(const array& source) {
  return source.contiguous() ? source : copy_of<T, Device>(source);
}

template <class T, class Device>
array reshaped(array source, const extents& sizes) {
  const std::optional<extents> strides = strides_for_reshape(source, sizes);
  if (!strides) source = copy_of<T, Device>(source);
  source.strides = strides.value_or(row_major_strides(sizes));
  source.sizes = sizes;
  return source;
}

/// A scalar as an element. An integer that would change its value is refused.
template <class T, class Scalar>
T element_from(std::string_view operation, Scalar scalar) {
  const T value = convert<T>(scalar);
  if constexpr (std::integral<T>) {
    if constexpr (std::integral<Scalar>) {
      if (std::cmp_equal(+value, +scalar)) return value;
    }
    fail(failure_code::dtype_mismatch, operation, ": the scalar ", arithmetic_t<Scalar>(scalar), " does not fit ",
         dtype_of<T>);
  }
  return value;
}

template <class T, class Device, class Scalar>
void fill_with(std::string_view operation, const array& target, Scalar scalar) {
  with_element<T>(operation, target.type, [&]<class U>() {
    map_into<functions::identity, U, Device>(target, input_for<U>(target, element_from<U>(operation, scalar)));
  });
}

template <class T, class From>
array moved_to(device_id device, const array& source) {
  if (source.device == device) return source;
  array packed = made_contiguous<T, From>(source);
  if (packed.device != cpu::id) {
    array on_host = allocate(source.type, cpu::id, source.sizes);
    download(packed.device, on_host.data, packed.data, packed.bytes());
    packed = std::move(on_host);
  }
  if (device == cpu::id) return packed;
  array result = allocate(source.type, device, source.sizes);
  upload(device, result.data, packed.data, packed.bytes());
  return result;
}

}  // namespace gradus::detail
