// The loop of a pointwise function, with its loads and stores. A mask is a vector of 0 and -1.

template <class Vector>
GRADUS_INLINE void store_all(void* out, Vector v) {
  std::memcpy(out, &v, sizeof v);
}

GRADUS_INLINE void store_as(float* out, floats v) { store(out, v); }

/// By a table, since GCC would narrow the lanes of AVX2 one at a time.
GRADUS_INLINE void store_as(bool* out, ints mask) {
  static constexpr auto bytes_of = [] {
    std::array<std::array<bool, 8>, 256> table{};
    for (unsigned i = 0; i < 8 * 256; ++i) table[i / 8][i % 8] = (i / 8 >> i % 8 & 1U) != 0;
    return table;
  }();
  const unsigned bits = lanes_set(mask);
  GRADUS_UNROLL
  for (int lane = 0; lane < width; lane += 8)
    std::memcpy(out + lane, &bytes_of[bits >> lane & 0xFFU], std::min<int>(width, 8));
}

/// It saturates, and a NaN becomes zero.
GRADUS_INLINE void store_as(std::int32_t* out, floats v) {
  const ints fitting = __builtin_convertvector(magnitude(v) < 0x1p31F ? v : floats{}, ints);
  store_all(out, magnitude(v) >= 0x1p31F ? (ints(v) >> 31) ^ std::numeric_limits<std::int32_t>::max() : fitting);
}

GRADUS_INLINE void store_as(bf16* out, floats v) {
  store_all(out, __builtin_convertvector(bits_of_bf16(v), half_words));
}

GRADUS_INLINE void store_as(f16* out, floats v) { store_all(out, bits_of_f16(v)); }

template <int... Lane>
GRADUS_INLINE ints load_mask(const std::byte* p, std::integer_sequence<int, Lane...> /*lanes*/) {
  return ints{static_cast<std::uint8_t>(p[Lane])...} != 0;
}

/// An operand's vectors.
class reader {
 public:
  GRADUS_INLINE reader(const float_span& span, std::size_t operand)
      : data_(reinterpret_cast<const float*>(span.operands[operand])),
        first_(splat(*data_)),
        repeats_(span.steps[operand] == 0) {}

  GRADUS_INLINE floats operator[](index_t i) const { return repeats_ ? first_ : load(data_ + i); }

 private:
  const float* data_;
  floats first_;
  bool repeats_;
};

template <class Function, class Out>
void map_span(const float_span& span) {
  auto* const out = reinterpret_cast<Out*>(span.out);
  const index_t count = span.count;
  if constexpr (std::same_as<Function, functions::choose>) {
    const std::byte* mask = span.operands[0];
    const bool repeats = span.steps[0] == 0;
    const reader a(span, 1), b(span, 2);
    for (index_t i = 0; i < count; i += width) {
      const ints chosen =
          repeats ? ints{} - static_cast<int>(*mask) : load_mask(mask + i, std::make_integer_sequence<int, width>{});
      store(out + i, lanes_set(chosen) == 0 ? b[i] : chosen != 0 ? a[i] : b[i]);
    }
  } else if constexpr (std::invocable<Function, float>) {
    const reader x(span, 0);
    for (index_t i = 0; i < count; i += width) store_as(out + i, apply(Function{}, x[i]));
  } else if constexpr (std::invocable<Function, float, float>) {
    const reader a(span, 0), b(span, 1);
    for (index_t i = 0; i < count; i += width) store_as(out + i, apply(Function{}, a[i], b[i]));
  } else {
    const reader a(span, 0), b(span, 1), c(span, 2);
    for (index_t i = 0; i < count; i += width) store_as(out + i, apply(Function{}, a[i], b[i], c[i]));
  }
}

template <class Function, class Out>
float_loop loop_for(isa /*tag*/) {
  return &map_span<Function, Out>;
}
