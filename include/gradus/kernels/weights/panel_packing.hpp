#pragma once

// Fills one panel from a checkpoint's bytes.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include <gradus/kernels/portable/functions.hpp>
#include <gradus/kernels/weights/packing.hpp>
#include <gradus/kernels/weights/rounding.hpp>
#include <gradus/runtime/array.hpp>

namespace gradus::detail {

/// The weights of one output. They need not be aligned, so they are read as bytes.
struct weight_row {
  const std::byte* data = nullptr;
  index_t stride = 0;  ///< In bytes.
  dtype type = dtype::f32;

  template <class T>
  [[nodiscard]] T at(index_t input) const {
    T value;
    std::memcpy(&value, data + input * stride, sizeof value);
    return value;
  }

  [[gnu::noinline]] void widen(index_t first, index_t count, float* out, index_t out_stride = 1) const {
    with_element<any_dtype, elements::floating_point>("weights", type, [&]<class T>() {
      for (index_t i = 0; i < count; ++i) out[i * out_stride] = convert<float>(at<T>(first + i));
    });
  }
};

using panel_rows = std::array<weight_row, panel_width>;

/// Gives one thread the rows of matrices that are joined along their outputs. Those in a file are read a panel at a
/// time, so that loading holds no second copy.
class panel_source {
 public:
  panel_source(std::span<const array> parts, std::optional<row_reader> read) : parts_(parts), read_(read) {
    if (read_) room_ = storage_for<double>(cpu::id, panel_width * parts.front().sizes[1]);
  }

  /// They last until the next call. Those past the last output have no data.
  [[nodiscard]] panel_rows rows_of(index_t panel) {
    panel_rows rows;
    std::byte* unused = room_.data();
    index_t top = panel * panel_width;  // The panel's first row, counted from the first row of `part`.
    for (std::size_t index = 0; index < parts_.size(); top -= parts_[index++].sizes[0]) {
      const array& part = parts_[index];
      const index_t first = std::max<index_t>(top, 0);
      const index_t count = std::min(top + panel_width, part.sizes[0]) - first;
      if (count <= 0) continue;
      const index_t element = size_in_bytes(part.type);
      const index_t row_bytes = part.strides[0] * element;
      std::byte* data = read_ ? std::exchange(unused, unused + count * row_bytes) : part.data + first * row_bytes;
      if (read_) (*read_)(index, first, count, data);
      for (index_t i = 0; i < count; ++i)
        rows[first - top + i] = {data + i * row_bytes, part.strides[1] * element, part.type};
    }
    return rows;
  }

 private:
  std::span<const array> parts_;
  std::optional<row_reader> read_;
  storage room_;
};

/// Copies whole blocks that need no conversion, and tells whether it could.
template <class Block>
bool copy_run(const panel_rows& /*rows*/, index_t /*first*/, Block* /*blocks*/) {
  return false;
}

template <class T, int Depth>
bool copy_run(const panel_rows& rows, index_t first, float_block<T, Depth>* blocks) {
  for (const weight_row& row : rows) {
    if (row.data == nullptr || row.type != dtype_of<T>) return false;
  }
  for (int output = 0; const weight_row row : rows) {
    GRADUS_PRAGMA(GCC unroll 8)
    for (index_t i = 0; i < packing_run; ++i)
      blocks[i / Depth].weights[output][Depth - 1 - i % Depth] = row.at<T>(first + i);
    ++output;
  }
  return true;
}

/// Packs `count` of the rows' weights, from `first` on. `factors` are those of the run, if the format has any.
template <class Block>
void pack_run(const panel_rows& rows, index_t first, index_t count, const float* factors, Block* blocks) {
  if (count == packing_run && copy_run(rows, first, blocks)) return;
  panel_run weights{};
  for (int output = 0; output < panel_width && rows[output].data != nullptr; ++output)
    rows[output].widen(first, count, &weights[output], panel_width);
  round_run(weights, count, factors, blocks);
}

/// Whether the panel's weights for each input stand side by side, as in a transposed matrix.
inline bool side_by_side(const panel_rows& rows) {
  const auto apart = [](const weight_row& a, const weight_row& b) {
    return a.data == nullptr || b.data != a.data + size_in_bytes(a.type) || a.type != b.type || a.stride != b.stride;
  };
  return std::adjacent_find(rows.begin(), rows.end(), apart) == rows.end();
}

/// Whether a block is just a panel's width of such elements.
template <class Block>
bool is_line_of(dtype type) {
  return (std::same_as<Block, f32_block> && type == dtype::f32) ||
         (std::same_as<Block, f16_block> && type == dtype::f16);
}

template <class Block>
void pack_panel(const panel_rows& rows, index_t inputs, const float* factors, Block* panel) {
  // A transposed matrix's lines are so far apart that the processor neither foresees nor keeps them: gather them first.
  const bool gather = side_by_side(rows);
  const bool as_it_is = gather && is_line_of<Block>(rows[0].type);
  const index_t element = size_in_bytes(rows[0].type);
  const index_t line = panel_width * element;
  std::array<std::byte, packing_run * panel_width * sizeof(double)> gathered;
  panel_rows source = rows;
  for (int output = 0; gather && output < panel_width; ++output)
    source[output] = {&gathered[output * element], line, rows[0].type};
  for (index_t first = 0; first < inputs; first += packing_run) {
    const index_t count = std::min(packing_run, inputs - first);
    std::byte* lines = as_it_is ? reinterpret_cast<std::byte*>(panel + first) : gathered.data();
    for (index_t i = 0; gather && i < count; ++i) {
      const std::byte* from = rows[0].data + (first + i) * rows[0].stride;
      __builtin_prefetch(from + 16 * rows[0].stride + line - 1);
      __builtin_prefetch(from + 16 * rows[0].stride);
      std::memcpy(lines + i * line, from, static_cast<std::size_t>(line));
    }
    if (!as_it_is)
      pack_run(source, gather ? 0 : first, count, Block::has_factors ? factors + first : nullptr,
               panel + first / Block::depth);
  }
}

}  // namespace gradus::detail
