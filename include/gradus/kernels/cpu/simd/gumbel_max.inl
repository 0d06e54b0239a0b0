// Finds the Gumbel maximum without taking a logarithm for every token. With uniform u, the noise is at most -log u, and
// a float's bits, read as an integer, bound its logarithm from below. Only tokens that could then lead are considered.

inline void find_gumbel_max(isa /*tag*/, gumbel_max& state) {
  constexpr double bits_of_one = 127 + 31;  // The exponent's bias, and u = (bits / 2) / 2^31.
  const candidate_row row = state.row;
  const noise_key key = state.key;
  const floats slope = splat(static_cast<float>(-state.temperature * std::numbers::ln2 * 0x1p-23));
  floats needed = splat(-FLT_MAX);
  words counted{};
  for (int lane = 0; lane < width; ++lane) counted[lane] = lane;

  index_t begin = 0;
  for (; begin + width <= row.count; begin += width, counted += width) {
    words bits = row.ids != nullptr ? load_words(row.ids + begin) : counted;
    key.mix(bits);
    const floats uniform = __builtin_convertvector(ints(bits >> 1), floats);
    const floats bound = multiply_add(__builtin_convertvector(ints(uniform), floats), slope, load(row.values + begin));
    unsigned hopeful = lanes_set(bound < needed) ^ ((1U << width) - 1);
    if (hopeful == 0) [[likely]]
      continue;

    for (; hopeful != 0; hopeful &= hopeful - 1) state.consider(begin + __builtin_ctz(hopeful));
    if (!std::isfinite(state.lead)) break;
    const double margin = 1e-3 + 1e-6 * std::fabs(state.lead);
    needed = splat(convert<float>(
        std::fmax(state.temperature * (state.lead - std::numbers::ln2 * bits_of_one - margin), -FLT_MAX)));
  }
  for (; begin < row.count; ++begin) state.consider(begin);
}
