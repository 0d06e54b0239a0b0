// Reductions of floats. Sums are taken in double, in an order that no instruction set changes.

using doubles [[gnu::vector_size(sizeof(floats))]] = double;

/// Compilers make one conversion of this, which GCC 12 does not of `__builtin_convertvector`.
template <int... Lane>
GRADUS_INLINE doubles widened(const float* p, std::integer_sequence<int, Lane...> /*lanes*/) {
  return doubles{p[Lane]...};
}

GRADUS_INLINE doubles terms_of(functions::add /*function*/, const float* p) {
  return widened(p, std::make_integer_sequence<int, width / 2>{});
}
GRADUS_INLINE floats terms_of(const auto& /*function*/, const float* p) { return load(p); }

GRADUS_INLINE doubles apply(functions::add /*function*/, doubles a, doubles b) { return a + b; }

/// Of a multiple of `summed_side_by_side` values.
inline double sum_of_row(isa /*tag*/, const float* values, index_t count) {
  constexpr int lanes = width / 2;
  constexpr int vectors = summed_side_by_side / lanes;
  std::array<doubles, vectors> sums{};
  for (const float* end = values + count; values != end; values += summed_side_by_side) {
    GRADUS_UNROLL
    for (int v = 0; v < vectors; ++v) sums[v] += terms_of(functions::add{}, values + index_t{v} * lanes);
  }
  GRADUS_UNROLL
  for (int v = vectors - 1; v > 0; --v) sums[v - std::bit_floor(unsigned(v))] += sums[v];
  GRADUS_UNROLL
  for (int lane = lanes - 1; lane > 0; --lane) sums[0][lane - std::bit_floor(unsigned(lane))] += sums[0][lane];
  return sums[0][0];
}

/// Reduces some columns of one matrix, each from top to bottom, and gives how many. A few rows are read at a time, so
/// that memory is read in long runs.
template <class Function>
index_t reduce_columns(isa /*tag*/, const reduce_kernel<Function, float> work, const float* values, index_t wanted,
                       float* out) {
  using vector = decltype(terms_of(Function{}, values));
  using lane = std::remove_cvref_t<decltype(vector{}[0])>;
  constexpr index_t lanes = sizeof(vector) / sizeof(lane);
  constexpr index_t room = 2048 / lanes;
  constexpr index_t together = 8;
  const index_t vectors = std::min(wanted / lanes, room);

  std::array<vector, room> totals;
  for (index_t v = 0; v < vectors; ++v) totals[v] = static_cast<lane>(work.start) - vector{};
  index_t row = 0;
  for (; row + together <= work.length; row += together) {
    for (index_t v = 0; v < vectors; ++v) {
      vector total = totals[v];
      GRADUS_UNROLL
      for (index_t i = 0; i < together; ++i) {
        total = apply(Function{}, total, terms_of(Function{}, values + (row + i) * work.columns + v * lanes));
      }
      totals[v] = total;
    }
  }
  for (; row < work.length; ++row) {
    for (index_t v = 0; v < vectors; ++v) {
      totals[v] = apply(Function{}, totals[v], terms_of(Function{}, values + row * work.columns + v * lanes));
    }
  }

  using narrow [[gnu::vector_size(lanes * sizeof(float))]] = float;
  for (index_t v = 0; v < vectors; ++v) {
    const vector total = work.divisor == 1 ? totals[v] : totals[v] / static_cast<lane>(work.divisor);
    const narrow result = __builtin_convertvector(total, narrow);
    std::memcpy(out + v * lanes, &result, sizeof result);
  }
  return vectors * lanes;
}
