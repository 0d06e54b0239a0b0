#pragma once

/// These views copy nothing. A GPU's tensors need a file that nvcc compiles.

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include <gradus/runtime/thrust_system.hpp>

#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/memory.h>
#include <thrust/system/cpp/execution_policy.h>

#if defined(__CUDACC__)
#include <thrust/system/cuda/execution_policy.h>

#include <gradus/runtime/cuda/queue.hpp>
#endif

#include <gradus/tensor/creation.hpp>
#include <gradus/tensor/views.hpp>

namespace gradus {

template <class Device>
struct needs_nvcc {
  static_assert(detail::holds<Device>, "gradus: Thrust reaches a GPU only from a file that nvcc compiles");
};

template <class System, class Device>
struct memory_is_elsewhere {
  static_assert(detail::holds<Device>, "gradus: Thrust's memory does not lie on the device that the tensor names");
};

namespace detail {

/// How Thrust reaches a device. `emulated` has done all its work when a call returns, as `cpu` has.
template <class Device>
struct thrust_system {
  template <class T>
  using pointer = T*;
  static auto policy() { return thrust::cpp::par; }
};

#if defined(__CUDACC__)
using stream_policy = decltype(thrust::cuda::par_nosync.on(nullptr));

/// Holds the stream until the algorithm has been queued, which keeps it out of another thread's graph.
class queue_policy : cuda_queue::turn, public stream_policy {
 public:
  explicit queue_policy(cuda_queue& queue) : turn(queue), stream_policy(thrust::cuda::par_nosync.on(queue.stream())) {}
};

template <int Index>
struct thrust_system<gpu<Index>> {
  template <class T>
  using pointer = thrust::device_ptr<T>;
  static queue_policy policy() { return queue_policy(cuda_queue::of(Index)); }
};

template <class System>
inline constexpr bool is_cuda_system = std::is_convertible_v<System, thrust::cuda::tag>;
template <class Device>
using compiler_mistake = well_typed;
#else
template <class System>
inline constexpr bool is_cuda_system = false;
template <class Device>
using compiler_mistake = unless<Device::id.kind != device_kind::gpu, needs_nvcc<Device>>;
#endif

template <class X>
using thrust_mistake =
    first_mistake<unless<concrete<X>, must_be_known<typename X::value_type, typename X::device_type>>,
                  compiler_mistake<common_device<typename X::device_type, cpu>>>;

template <class X, class Iterator>
using system_mistake =
    unless<is_cuda_system<typename thrust::iterator_system<Iterator>::type> == is_gpu<typename X::device_type>,
           memory_is_elsewhere<typename thrust::iterator_system<Iterator>::type, typename X::device_type>>;

namespace exposed {

// From an element's place in row-major order to its offset.
/// \cond
struct offset_of_element {
  strided_walk<1> walk;

  GRADUS_PORTABLE index_t operator()(index_t element) const { return walk.offsets(element)[0]; }
};
/// \endcond

/// What `as_thrust` gives: a tensor's elements, for Thrust's algorithms.
template <class Pointer, class Device>
class thrust_range {
 public:
  /// A random-access iterator over the elements, in row-major order.
  using iterator =
      thrust::permutation_iterator<Pointer,
                                   thrust::transform_iterator<offset_of_element, thrust::counting_iterator<index_t>>>;

  /// The first element.
  [[nodiscard]] iterator begin() const {
    return iterator(Pointer(elements_.as<std::remove_reference_t<decltype(*thrust::raw_pointer_cast(Pointer()))>>()),
                    thrust::make_transform_iterator(thrust::counting_iterator<index_t>(0),
                                                    offset_of_element{walk_over(elements_)}));
  }

  /// One past the last.
  [[nodiscard]] iterator end() const { return begin() + size(); }

  /// The number of elements.
  [[nodiscard]] index_t size() const noexcept { return elements_.count(); }

  /// The execution policy for one call of an algorithm, which then runs on the tensor's device, in order with gradus's
  /// own work.
  /// \throws unsupported while a step is being recorded as a graph.
  [[nodiscard]] auto policy() const {
    if (graph::recording(elements_.device) != nullptr) {
      fail(failure_code::unsupported, elements_.device, ": a step that is being recorded cannot call Thrust");
    }
    return thrust_system<Device>::policy();
  }

 private:
  friend access;
  explicit thrust_range(array elements) : elements_(std::move(elements)) {}

  array elements_;
};

}  // namespace exposed

template <class X, class Device = common_device<typename X::device_type, cpu>,
          class T = common_dtype<typename X::value_type, float>>
using thrust_range_of = exposed::thrust_range<
    typename thrust_system<Device>::template pointer<std::conditional_t<any_tensor<X>, const T, T>>, Device>;

/// One list, where the type does not know the rank.
template <class X>
inline constexpr extents declared_or_flat = declared_shape<typename X::shape_type>.or_rank(1).sizes();

}  // namespace detail

/// The elements in row-major order, whatever their strides, with `begin()`, `end()`, `size()` and `policy()`. Those of
/// a `tensor_ref` can be written. The range keeps the storage alive, and its iterators do not.
template <tensor_or_ref X>
detail::thrust_range_of<X> as_thrust(const X& x) {
  static_assert(sizeof(detail::thrust_mistake<X>));
  return detail::wrap<detail::thrust_range_of<X>>(detail::array_of(x));
}

/// A tensor over what one of Thrust's pointers points to, as `borrow` gives for a plain one. It fails as that does.
template <any_tensor X, class Pointer>
  requires detail::concrete<X> && requires(Pointer first) {
    { first.get() } -> std::convertible_to<const typename X::value_type*>;
  }
X from_thrust(Pointer first, const extents& sizes = detail::declared_sizes<X>, borrow_options options = {}) {
  static_assert(sizeof(detail::system_mistake<X, Pointer>));
  return borrow<X>(first.get(), sizes, std::move(options));
}

/// A tensor over all of a vector. One size may be `dynamic`, and is then inferred. A temporary is kept alive; anything
/// else must outlive the result.
/// \throws shape_mismatch if the sizes do not hold as many elements as the vector.
template <any_tensor X, class Vector, class Stored = std::remove_cvref_t<Vector>>
  requires detail::concrete<X> && requires(const Stored& vector) { thrust::raw_pointer_cast(vector.data()); }
X from_thrust(Vector&& vector, const extents& sizes = detail::declared_or_flat<X>) {
  using namespace detail;
  using T = typename X::value_type;
  static_assert(sizeof(first_mistake<dtype_mistake<T, typename Stored::value_type>,
                                     system_mistake<X, typename Stored::const_iterator>>));
  std::shared_ptr<const Stored> owner;
  const Stored& source = [&]() -> const Stored& {
    if constexpr (std::is_lvalue_reference_v<Vector>) {
      return vector;
    } else {
      owner = std::make_shared<const Stored>(std::forward<Vector>(vector));
      return *owner;
    }
  }();
  const void* first = thrust::raw_pointer_cast(source.data());
  using flat = tensor<shape<dim<>>, T, typename X::device_type>;
  const flat all = borrow<flat>(static_cast<const T*>(first), {source.size()}, {.owner = owner});
  infer<rules::reshape>("from_thrust", shape_of(all), requested<typename X::shape_type>("from_thrust", sizes));
  return reshape<typename X::shape_type>(all, sizes);
}

}  // namespace gradus
