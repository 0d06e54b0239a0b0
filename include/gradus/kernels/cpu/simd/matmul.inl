// What a matmul needs beside the tiles of a linear layer. Here too each output is one chain of multiply-adds along the
// depth, so a row gives the same bits alone as among many.

using square = std::array<floats, width>;

/// Swaps the blocks off the diagonal, among those of `Size` by `Size` elements, and goes on with smaller ones.
template <int Size, int... Lane>
GRADUS_INLINE void transpose(square& block, std::integer_sequence<int, Lane...> lanes) {
  GRADUS_UNROLL
  for (int i = 0; i < width; ++i) {
    if ((i & Size) != 0) continue;
    const floats upper = block[i];
    const floats lower = block[i + Size];
    block[i] = GRADUS_SHUFFLE(upper, lower, ((Lane & Size) != 0 ? width + Lane - Size : Lane)...);
    block[i + Size] = GRADUS_SHUFFLE(upper, lower, ((Lane & Size) != 0 ? width + Lane : Lane + Size)...);
  }
  if constexpr (Size > 1) transpose<Size / 2>(block, lanes);
}

/// Vector i holds element i of each of `width` rows.
GRADUS_INLINE square load_transposed(const float* first, index_t stride) {
  square block;
  GRADUS_UNROLL
  for (int i = 0; i < width; ++i) block[i] = load(first + i * stride);
  transpose<width / 2>(block, std::make_integer_sequence<int, width>{});
  return block;
}

/// Packs the first steps of the depth of a whole pair of panels, and gives how many.
inline index_t pack_pair(isa /*tag*/, const matmul_kernel<float>& work, const float* b, float* packed) {
  const index_t depth = work.depth;
  const index_t depth_stride = work.b_depth_stride;
  const index_t column_stride = work.b_column_stride;
  const auto place = [=](index_t step, index_t column) {
    return packed + (column / panel_width * depth + step) * panel_width + column % panel_width;
  };
  if (column_stride == 1) {
    for (index_t step = 0; step < depth; ++step) {
      GRADUS_UNROLL
      for (index_t column = 0; column < pair_width; column += width) {
        if (column % panel_width == 0) __builtin_prefetch(b + std::min(step + 16, depth - 1) * depth_stride + column);
        store(place(step, column), load(b + step * depth_stride + column));
      }
    }
    return depth;
  }
  const index_t whole = depth_stride == 1 ? depth / width * width : 0;
  for (index_t column = 0; column < pair_width; column += width) {
    for (index_t step = 0; step < whole; step += width) {
      const square block = load_transposed(b + column * column_stride + step, column_stride);
      GRADUS_UNROLL
      for (int i = 0; i < width; ++i) store(place(step + i, column), block[i]);
    }
  }
  return whole;
}

/// One row times `count` columns that lie side by side, a multiple of `pair_width`.
inline void multiply_row_by_rows(isa /*tag*/, const matmul_kernel<float>& work, const float* a, const float* b,
                                 index_t count, float* out) {
  constexpr int together = 8;
  const index_t stride = work.b_depth_stride;
  std::fill_n(out, count, 0.0F);
  index_t step = 0;
  for (; step + together <= work.depth; step += together) {
    std::array<floats, together> factors;
    GRADUS_UNROLL
    for (int i = 0; i < together; ++i) factors[i] = splat(a[step + i]);
    for (index_t column = 0; column < count; column += width) {
      floats sum = load(out + column);
      GRADUS_UNROLL
      for (int i = 0; i < together; ++i) sum = multiply_add(factors[i], load(b + (step + i) * stride + column), sum);
      store(out + column, sum);
    }
  }
  for (; step < work.depth; ++step) {
    for (index_t column = 0; column < count; column += width) {
      store(out + column, multiply_add(splat(a[step]), load(b + step * stride + column), load(out + column)));
    }
  }
}

/// The same where each column is contiguous. Two chains hide each other's latency.
inline void multiply_row_by_columns(isa /*tag*/, const matmul_kernel<float>& work, const float* a, const float* b,
                                    index_t count, float* out) {
  constexpr index_t line = 16;  // Columns often share a set of the cache, so each line is used up once it is there.
  const index_t depth = work.depth;
  const index_t stride = work.b_column_stride;
  for (index_t column = 0; column < count; column += index_t{2} * width) {
    std::array<floats, 2> sums{};
    index_t step = 0;
    for (; step + line <= depth; step += line) {
      GRADUS_UNROLL
      for (index_t v = 0; v < 2; ++v) {
        const float* first = b + (column + v * width) * stride + step;
        GRADUS_UNROLL
        for (index_t part = 0; part < line; part += width) {
          const square block = load_transposed(first + part, stride);
          GRADUS_UNROLL
          for (int i = 0; i < width; ++i) sums[v] = multiply_add(splat(a[step + part + i]), block[i], sums[v]);
        }
      }
    }
    GRADUS_UNROLL
    for (index_t v = 0; v < 2; ++v) {
      for (index_t late = step; late < depth; ++late) {
        floats weights{};
        for (int lane = 0; lane < width; ++lane) weights[lane] = b[(column + v * width + lane) * stride + late];
        sums[v] = multiply_add(splat(a[late]), weights, sums[v]);
      }
      store(out + column + v * width, sums[v]);
    }
  }
}
