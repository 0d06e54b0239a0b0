// Chooses a tile's shape, for any kind of weights.

/// Multiplies up to `tile_rows(isa)` rows by a pair of panels: both at once if the sums fit the registers.
template <class Input, class Block>
void multiply_pair(isa /*tag*/, index_t rows, const Input* x, const Block* pair, const tile& place) {
  with_count<tile_rows(isa{}, static_cast<const Block*>(nullptr))>(rows, [&]<int Rows>() {
    if constexpr ((Rows + 1) * 2 * vectors_per_panel <= accumulators) {
      multiply_tile<Rows, 2>(isa{}, x, pair, place);
    } else {
      multiply_tile<Rows, 1>(isa{}, x, pair, place);
      multiply_tile<Rows, 1>(isa{}, x, pair + place.panel_stride, place.for_next_panel(sizeof *pair));
    }
  });
}
