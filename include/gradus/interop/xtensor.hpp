#pragma once

// Views between gradus and xtensor that copy nothing, and NumPy's .npy files by way of xtensor.

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xadapt.hpp>
#include <xtensor/xnpy.hpp>
#endif

#include <gradus/tensor/conversions.hpp>
#include <gradus/tensor/creation.hpp>

namespace gradus {

/// An xtensor expression over the elements of a `tensor`, or a writable one over those of a `tensor_ref`.
/// It keeps the storage alive.
/// \throws device_mismatch if the tensor is not on `cpu`.
/// \throws unsupported if a stride is negative.
template <tensor_or_ref X>
auto as_xtensor(const X& x) {
  const std::vector<std::size_t> sizes(x.sizes().begin(), x.sizes().end());
  std::vector<std::ptrdiff_t> strides(x.strides().begin(), x.strides().end());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.sizes()[axis] == 1) strides[axis] = 0;  // This is how xtensor broadcasts.
    if (strides[axis] < 0) {
      detail::fail(failure_code::unsupported, "as_xtensor: strides ", x.strides(), " run backwards; use contiguous(x)");
    }
  }
  using pointer = decltype(x.data());
  using buffer = xt::xbuffer_adaptor<pointer, xt::smart_ownership, std::shared_ptr<X>>;
  return xt::xarray_adaptor<buffer, xt::layout_type::dynamic, std::vector<std::size_t>>(
      buffer(x.data(), static_cast<std::size_t>(x.element_count()), std::make_shared<X>(x)), sizes, strides);
}

/// A tensor over an xtensor container or strided view. A temporary is kept alive; anything else must outlive the
/// result.
/// \throws shape_mismatch if its sizes do not suit `Shape`.
template <class Shape = any_shape, class Container>
auto from_xtensor(Container&& container) {
  using stored = std::remove_cvref_t<Container>;
  using result = tensor<Shape, std::remove_const_t<typename stored::value_type>, cpu>;
  const auto borrow_from = [](const stored& source, std::shared_ptr<const void> owner) {
    extents sizes;
    extents strides;
    for (const auto size : source.shape()) sizes.push_back(static_cast<index_t>(size));
    for (const auto stride : source.strides()) strides.push_back(static_cast<index_t>(stride));
    return borrow<result>(source.data() + source.data_offset(), sizes, {strides, std::move(owner)});
  };
  if constexpr (std::is_lvalue_reference_v<Container>) {
    return borrow_from(container, nullptr);
  } else {
    const auto owner = std::make_shared<const stored>(std::forward<Container>(container));
    return borrow_from(*owner, owner);
  }
}

/// Writes a tensor as one of NumPy's npy files.
/// \throws io if the file cannot be written.
template <class Shape, class T>
void save_npy(const std::filesystem::path& path, const tensor<Shape, T, cpu>& x) {
  std::ofstream file(path, std::ios::binary);
  file << xt::dump_npy(xt::xarray<T>(as_xtensor(x))) << std::flush;
  if (!file) detail::fail(failure_code::io, path, ": cannot be written");
}

/// Reads an npy file whose dtype is that of `X`, and whose shape suits it.
/// \throws not_found if it cannot be opened.
/// \throws bad_format if it is damaged, or has another dtype.
/// \throws shape_mismatch if its shape does not suit `X`.
template <any_tensor X>
X load_npy(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) detail::fail(failure_code::not_found, path, ": cannot be opened");
  xt::xarray<typename X::value_type> values;
  try {
    values = xt::load_npy<typename X::value_type>(file);
  } catch (const std::runtime_error& error) {
    detail::fail(failure_code::bad_format, path, ": ", error.what());
  }
  if (!file) detail::fail(failure_code::bad_format, path, ": the file is cut off");
  return detail::wrap_checked<X>(path.string(), detail::array_of(from_xtensor(std::move(values))));
}

}  // namespace gradus
