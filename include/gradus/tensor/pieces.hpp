#pragma once

// One tensor from many, and many from one.

#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/views.hpp>
#include <gradus/types/size_rules.hpp>

namespace gradus {
namespace detail {

/// The dtype and device that some tensors share, and the mistake if they do not.
template <class First, class... Rest>
struct shared_by {
  using value_type = typename First::value_type;
  using device_type = typename First::device_type;
  using mistake = well_typed;
};

template <class First, class Second, class... Rest>
struct shared_by<First, Second, Rest...> {
  using rest = shared_by<Second, Rest...>;
  using value_type = common_dtype<typename First::value_type, typename rest::value_type>;
  using device_type = common_device<typename First::device_type, typename rest::device_type>;
  using mistake =
      first_mistake<device_mistake<typename First::device_type, typename rest::device_type>,
                    dtype_mistake<typename First::value_type, typename rest::value_type>, typename rest::mistake>;
};

/// Copies the parts one after another along an axis of the result, which they lack if they are stacked.
template <class Like, class Shape>
auto joined(std::string_view operation, std::span<const array> parts, const sized<Shape>& inferred) {
  using T = typename Like::value_type;
  using Device = typename Like::device_type;
  array result = allocate(parts[0].type, parts[0].device, inferred.sizes);
  index_t next = 0;
  for (const array& given : parts) {
    require_same(operation, result.type, given.type);
    require_same(operation, result.device, given.device);
    const array part = given.rank() < result.rank() ? with_axis(given, inferred.axis) : given;
    copy_into<T, Device>(narrowed(result, inferred.axis, next, part.sizes[inferred.axis]), part);
    next += part.sizes[inferred.axis];
  }
  return wrap<tensor<Shape, T, Device>>(std::move(result));
}

template <class X>
std::vector<array> arrays_of(std::string_view operation, const std::vector<X>& parts) {
  if (parts.empty()) fail(failure_code::invalid_argument, operation, ": there are no tensors");
  std::vector<array> arrays;
  arrays.reserve(parts.size());
  for (const X& part : parts) arrays.push_back(array_of(part));
  return arrays;
}

/// The next `Size` elements along an axis that is known to hold them.
template <class Axis, index_t Size, class X>
auto next_piece(const X& x, int axis, index_t& next) {
  using piece = typename deduction<rules::piece, typename X::shape_type, Axis, shape<dim<unnamed, Size>>>::type;
  return view_as<X>(sized<piece>{}, narrowed(array_of(x), axis, std::exchange(next, next + Size), Size));
}

}  // namespace detail

/// Three or more tensors, one after another along an axis. Known sizes add up.
template <class Axis, any_tensor... Parts>
  requires(sizeof...(Parts) > 2)
auto cat(const Parts&... parts) {
  using namespace detail;
  static_assert(sizeof(first_mistake<typename shared_by<Parts...>::mistake,
                                     shape_mistake<rules::concatenate_all, Axis, typename Parts::shape_type...>>));
  return joined<shared_by<Parts...>>("cat", std::array{array_of(parts)...},
                                     infer<rules::concatenate_all>("cat", chosen_axis<Axis>{}, shape_of(parts)...));
}

/// The same for a number of tensors that is known at run time.
/// \throws invalid_argument if there are none.
template <class Axis = detail::no_axis, any_tensor X>
auto cat(const std::vector<X>& parts, std::integral auto... position) {
  using namespace detail;
  const std::vector<array> arrays = arrays_of("cat", parts);
  auto inferred = infer<rules::resize_axis>("cat", shape_of(parts[0]), choose_axis<Axis>(position...));
  inferred.sizes = parts[0].sizes();
  for (std::size_t i = 1; i < parts.size(); ++i) {
    inferred.sizes =
        infer<rules::concatenate>("cat", sized<any_shape>{inferred.sizes}, sized<any_shape>{parts[i].sizes()},
                                  chosen_axis<runtime_axis>{inferred.axis})
            .sizes;
  }
  return joined<X>("cat", arrays, inferred);
}

/// Tensors of one shape along a new axis, at a position of the result: `stack<nth<0>, axis::batch>(a, b, c)`.
template <class Position = nth<0>, class Name = unnamed, any_tensor... Parts>
  requires(sizeof...(Parts) > 0)
auto stack(const Parts&... parts) {
  using namespace detail;
  using added = shape<dim<Name, sizeof...(Parts)>>;
  static_assert(sizeof(first_mistake<typename shared_by<Parts...>::mistake,
                                     shape_mistake<rules::stack, added, Position, typename Parts::shape_type...>>));
  return joined<shared_by<Parts...>>(
      "stack", std::array{array_of(parts)...},
      infer<rules::stack>("stack", sized<added>{{sizeof...(Parts)}}, chosen_axis<Position>{}, shape_of(parts)...));
}

/// The same for a number of tensors that is known at run time.
/// \throws invalid_argument if there are none.
template <class Position = nth<0>, class Name = unnamed, any_tensor X>
auto stack(const std::vector<X>& parts) {
  using namespace detail;
  const std::vector<array> arrays = arrays_of("stack", parts);
  for (const X& part : parts) infer<rules::same>("stack", shape_of(parts[0]), shape_of(part));
  return joined<X>("stack", arrays,
                   infer<rules::insert_axis>("stack", shape_of(parts[0]), sized<shape<dim<Name>>>{{parts.size()}},
                                             chosen_axis<Position>{}));
}

/// A tuple of views whose sizes add up to the axis: `auto [q, k, v] = split<axis::hidden, 64, 16, 16>(x)`.
/// \throws shape_mismatch if they do not add up to it.
template <class Axis, index_t... Sizes, tensor_or_ref X>
  requires(sizeof...(Sizes) > 0 && ((Sizes >= 0) && ...))
auto split(const X& x) {
  using namespace detail;
  constexpr index_t total = (Sizes + ...);
  const int along =
      infer<rules::cover>("split", shape_of(x), chosen_axis<Axis>{}, sized<shape<dim<unnamed, total>>>{{total}}).axis;
  index_t next = 0;
  return std::tuple<decltype(next_piece<Axis, Sizes>(x, along, next))...>{next_piece<Axis, Sizes>(x, along, next)...};
}

/// The same with sizes that are known at run time, as a vector.
/// \throws shape_mismatch if one is negative, or they do not add up to the axis.
template <class Axis = detail::no_axis, tensor_or_ref X>
auto split(const X& x, const std::vector<index_t>& sizes, std::integral auto... position) {
  using namespace detail;
  const auto inferred = infer<rules::resize_axis>("split", shape_of(x), choose_axis<Axis>(position...));
  const index_t whole = x.sizes()[inferred.axis];
  std::vector<decltype(view_as<X>(inferred, array{}))> pieces;
  index_t next = 0;
  for (const index_t size : sizes) {
    if (size < 0 || size > whole - next) {
      fail(failure_code::shape_mismatch, "split: a piece of size ", size, " does not fit from ", next,
           " in an axis of size ", whole);
    }
    pieces.push_back(
        view_as<X>(inferred, narrowed(array_of(x), inferred.axis, std::exchange(next, next + size), size)));
  }
  if (next != whole)
    fail(failure_code::shape_mismatch, "split: the pieces hold ", next, " of the axis's ", whole, " elements");
  return pieces;
}

}  // namespace gradus
