#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <gradus/io/safetensors.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/models/loading/weight_source.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// A tensor that is still in its file.
class weight_source::stored_tensor {
 public:
  stored_tensor(const safetensors_file& file, std::string name)
      : file_(&file), name_(std::move(name)), layout_(file.describe(name_)) {}

  [[nodiscard]] const array& layout() const noexcept { return layout_; }
  [[nodiscard]] array read() const { return file_->read(name_); }

  void read_rows(index_t first, index_t count, std::byte* out) const {
    file_->read(name_, first * row_bytes(), count * row_bytes(), out);
  }

  [[nodiscard]] index_t row_bytes() const { return layout_.strides[0] * size_in_bytes(layout_.type); }

 private:
  const safetensors_file* file_;
  std::string name_;
  array layout_;
};

GRADUS_DEFINITION weight_source::weight_source(const checkpoint& weights, weight_format format, std::string prefix)
    : weights_(&weights), format_(format), prefix_(std::move(prefix)) {}

GRADUS_DEFINITION weight_source weight_source::under(std::initializer_list<text_part> name) const {
  return {*weights_, format_, concat(prefix_, join_text(name), '.')};
}

GRADUS_DEFINITION bool weight_source::has(std::string_view name) const { return weights_->contains(name_of(name)); }

GRADUS_DEFINITION std::string_view weight_source::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (has(concat(name, ".weight"))) return name;
  }
  return *names.begin();
}

GRADUS_DEFINITION array weight_source::floats(std::string_view name, std::string_view suffix,
                                              const extents& sizes) const {
  const array source = find(name, suffix, sizes).read();
  array result = allocate(dtype::f32, cpu::id, sizes);
  widen_into(source, result.as<float>());
  return result;
}

GRADUS_DEFINITION packed_weights weight_source::matrix(index_t inputs, std::span<const linear_part> parts,
                                                       bool transposed, weight_format format, device_id device) const {
  std::vector<stored_tensor> stored;
  std::vector<array> sources;
  for (const auto& [name, outputs] : parts) {
    stored.push_back(find(name, ".weight", transposed ? extents{inputs, outputs} : extents{outputs, inputs}));
    // An output's weights lie all over a transposed matrix, so that is read whole.
    sources.push_back(transposed ? with_axis_moved(stored.back().read(), 0, 1) : stored.back().layout());
  }
  if (transposed) return weights_on(device, sources, format);
  return weights_on(device, sources, format, [&](std::size_t part, index_t first, index_t count, std::byte* out) {
    stored[part].read_rows(first, count, out);
  });
}

GRADUS_DEFINITION array weight_source::biases(std::span<const linear_part> parts) const {
  index_t count = 0;
  for (const linear_part& part : parts) count += part.outputs;
  array result = allocate(dtype::f32, cpu::id, {count});
  for (auto* out = result.as<float>(); const auto& [name, outputs] : parts) {
    widen_into(find(name, ".bias", {outputs}).read(), std::exchange(out, out + outputs));
  }
  return result;
}

GRADUS_DEFINITION bool weight_source::same_weights(std::string_view name, std::string_view other_name,
                                                   const extents& sizes) const {
  const stored_tensor one = find(name, ".weight", sizes);
  const stored_tensor other = find(other_name, ".weight", sizes);
  if (one.layout().type != other.layout().type) return false;
  constexpr index_t rows_at_once = 64;
  const storage room = storage_for<std::byte>(cpu::id, 2 * rows_at_once * one.row_bytes());
  for (index_t first = 0; first < sizes[0]; first += rows_at_once) {
    const index_t count = std::min(rows_at_once, sizes[0] - first);
    std::byte* const middle = room.data() + count * one.row_bytes();
    one.read_rows(first, count, room.data());
    other.read_rows(first, count, middle);
    if (std::memcmp(room.data(), middle, static_cast<std::size_t>(middle - room.data())) != 0) return false;
  }
  return true;
}

GRADUS_DEFINITION weight_source::stored_tensor weight_source::find(std::string_view name, std::string_view suffix,
                                                                   const extents& sizes) const {
  const std::string whole = concat(prefix_, name, suffix);
  stored_tensor found(weights_->file_of(whole), whole);
  const array& source = found.layout();
  if (!elements::floating_point::contains(source.type)) {
    fail(failure_code::unsupported, weights_->folder(), ": tensor ", whole, " holds ", source.type,
         "; quantised checkpoints are not supported");
  }
  if (source.sizes != sizes) {
    fail(failure_code::shape_mismatch, weights_->folder(), ": tensor ", whole, " has shape ", source.sizes,
         ", but config.json implies ", sizes);
  }
  return found;
}

GRADUS_DEFINITION void fail_for_memory(const checkpoint& weights, weight_format format) {
  fail(failure_code::limit_exceeded, weights.folder(), ": there is not enough memory for about ",
       weights.bytes_as(format), " bytes of weights",
       format == weight_format::q4
           ? ""
           : concat("; with the option weights (--weights on the command line) set to q4 they take about ",
                    weights.bytes_as(weight_format::q4)));
}

}  // namespace gradus::detail
