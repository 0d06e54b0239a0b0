/// Gives the number of operations that it did.
inline double multiply_and_add(isa /*tag*/, index_t rounds) {
  constexpr int accumulators = width == 16 ? 24 : 12;
  static thread_local volatile float unknown = 0.5F;
  const floats factor = splat(unknown);
  std::array<floats, accumulators> sums;
  GRADUS_UNROLL
  for (int i = 0; i < accumulators; ++i) sums[i] = splat(unknown);
  for (index_t round = 0; round < rounds; ++round) {
    GRADUS_UNROLL
    for (int i = 0; i < accumulators; ++i) sums[i] = multiply_add(sums[i], factor, factor);
  }
  GRADUS_UNROLL
  for (int i = 0; i < accumulators; ++i) unknown = largest_across(sums[i])[0] / 2;
  return 2.0 * width * accumulators * static_cast<double>(rounds);
}
