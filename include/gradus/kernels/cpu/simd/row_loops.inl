// The loops of kernels/portable/row_loops.hpp, for float.

/// The largest of `Vectors` vectors times `Sign`, lane by lane. Their sum goes into `probe`, where a NaN survives.
template <int Sign, int Vectors>
GRADUS_INLINE floats largest_of(const float* values, floats& probe) {
  if constexpr (Vectors == 1) {
    probe = load(values);
    return Sign > 0 ? probe : -probe;
  } else {
    floats other_probe;
    const floats first = largest_of<Sign, Vectors / 2>(values, probe);
    const floats second = largest_of<Sign, Vectors / 2>(values + index_t{Vectors / 2} * width, other_probe);
    probe += other_probe;
    return larger(first, second);
  }
}

/// The first position from `begin` on that holds `wanted`, or a NaN, or else `count`. The row has at least one vector.
inline index_t find_in_row(const float* values, index_t begin, index_t count, float wanted) {
  for (; begin < count; begin += width) {
    const index_t first = std::min(begin, count - width);
    const floats next = load(values + first);
    const unsigned found = lanes_set(is_nan(wanted) ? nans_in(next) : next == wanted);
    if (found != 0) return first + __builtin_ctz(found);
  }
  return count;
}

/// The first NaN, or else the first value that is largest times `Sign`. One pass finds its block.
template <int Sign>
index_t best_in_row(isa /*tag*/, const float* values, index_t count) {
  if (count < width) return Sign > 0 ? plain_loops::best(values, count) : plain_loops::least(values, count);
  constexpr index_t block = index_t{16} * width;
  float best = -infinity;
  floats probes{};
  index_t best_block = 0;
  for (index_t begin = 0; begin < count; begin += block) {
    floats probe{};
    floats largest = splat(-infinity);
    if (begin + block <= count) {
      largest = largest_of<Sign, 16>(values + begin, probe);
    } else {
      for (index_t i = begin; i < count; i += width, probes += probe) {
        largest = larger(largest, largest_of<Sign, 1>(values + std::min(i, count - width), probe));
      }
    }
    probes += probe;
    if (lanes_set(largest > best) != 0) {
      best = largest_across(largest)[0];
      best_block = begin;
    }
  }
  if (lanes_set(nans_in(probes)) != 0) {  // Infinities of both signs also leave one.
    const index_t first_nan = find_in_row(values, 0, count, std::numeric_limits<float>::quiet_NaN());
    if (first_nan < count) return first_nan;
  }
  return find_in_row(values, best_block, count, Sign * best);
}

inline double mass_of_row(isa /*tag*/, const float* values, index_t count, float shift, float scale, float* terms) {
  constexpr index_t block = 512;  // Short sums in float, the long one in double.
  const index_t whole = count / 16 * 16;
  double total = 0;
  for (index_t begin = 0; begin < whole; begin += block) {
    running_sum sum;
    for (index_t i = begin, end = std::min(whole, begin + block); i < end; i += width) {
      const floats term = exponential((load(values + i) - shift) * scale);
      if (terms != nullptr) store(terms + i, term);
      sum.add(i, term);
    }
    total += sum.total();
  }
  running_sum rest;
  for (index_t i = whole; i < count; i += width) {
    const floats term = exponential((load_first(values + i, count - i, -infinity) - shift) * scale);
    if (terms != nullptr) store_first(terms + i, count - i, term);
    rest.add(i, term);
  }
  return total + rest.total();
}

inline void affine_row(isa /*tag*/, const float* values, index_t count, float shift, float scale, float offset,
                       float* out) {
  for (index_t i = 0; i < count; i += width) {
    store_first(out + i, count - i,
                multiply_add(load_first(values + i, count - i, 0) - shift, splat(scale), splat(offset)));
  }
}

/// Tests 64 values at a time, so that the only unpredictable branch comes once for each of those.
inline index_t keep_in_row(isa /*tag*/, const float* values, const std::int32_t* ids, index_t first_id, index_t count,
                           float floor, float* kept_values, std::int32_t* kept_ids) {
  index_t kept = 0;
  index_t begin = 0;
  for (; begin + 64 <= count; begin += 64) {
    std::uint64_t below = 0;
    GRADUS_UNROLL
    for (int i = 0; i < 64; i += width) below |= std::uint64_t{lanes_set(load(values + begin + i) < floor)} << i;
    for (std::uint64_t wanted = ~below; wanted != 0; wanted &= wanted - 1) {
      const index_t i = begin + __builtin_ctzll(wanted);
      kept_ids[kept] = ids != nullptr ? ids[i] : static_cast<std::int32_t>(first_id + i);
      kept_values[kept++] = values[i];
    }
  }
  return kept + plain_loops::keep(values + begin, ids != nullptr ? ids + begin : nullptr, first_id + begin,
                                  count - begin, floor, kept_values + kept, kept_ids + kept);
}
