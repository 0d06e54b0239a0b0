#pragma once

// On a GPU, a block of threads shares the work of one item, such as a row. The kernels know that block only as a
// `ThreadBlock`, so that tests can run them without a GPU. Every thread must make the same calls in the same order:
//
//   size, rank()         how many threads there are, and which one this is
//   wait()               until all are here; what they wrote before can then be read
//   reduce(mine, join)   every thread's value, joined; it waits
//   scan(mine)           the `block_sums` of their values; it waits
//   shared<T>()          the one `T` that they all have, in fast memory; it holds nothing at first

#include <array>
#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/row_loops.hpp>

namespace gradus::detail {

template <class T>
struct block_sums {
  T through_mine;
  T total;
};

template <class T>
struct contender {
  T value;
  index_t position;
};

/// A NaN, or else the larger, and of equals the earlier.
struct better_contender {
  template <class T>
  GRADUS_PORTABLE contender<T> operator()(contender<T> a, contender<T> b) const {
    if (is_nan(a.value) != is_nan(b.value)) return is_nan(a.value) ? a : b;
    return a.value > b.value || (!(a.value < b.value) && a.position < b.position) ? a : b;
  }
};

/// What `plain_loops` has, shared out. A loop that writes waits first, since others may still be reading, and again
/// at its end.
template <class ThreadBlock>
struct block_loops {
  template <class Body>
  GRADUS_PORTABLE static void once(Body body) {
    each(1, [&](index_t /*only*/) { body(); });
  }

  template <class Body>
  GRADUS_PORTABLE static void each(index_t count, Body body) {
    ThreadBlock::wait();
    GRADUS_ROLLED
    for (index_t i = ThreadBlock::rank(); i < count; i += ThreadBlock::size) body(i);
    ThreadBlock::wait();
  }

  template <class T, class Join, class Term>
  GRADUS_PORTABLE static T fold(index_t count, T neutral, Join join, Term term) {
    for (index_t i = ThreadBlock::rank(); i < count; i += ThreadBlock::size) neutral = join(neutral, term(i));
    return ThreadBlock::reduce(neutral, join);
  }

  template <class Term, class Store>
  GRADUS_PORTABLE static void running_sums(index_t count, Term term, Store store) {
    using sum = decltype(term(0));
    sum before = 0;
    GRADUS_ROLLED
    for (index_t i = ThreadBlock::rank(); i - ThreadBlock::rank() < count; i += ThreadBlock::size) {
      const block_sums<sum> sums = ThreadBlock::scan(i < count ? term(i) : sum{0});
      if (i < count) store(i, functions::add{}(before, sums.through_mine));
      before = functions::add{}(before, sums.total);
    }
    ThreadBlock::wait();
  }

  template <class T>
  [[gnu::noinline]] GRADUS_PORTABLE static index_t best(const T* values, index_t count) {
    const auto at = [=](index_t i) { return contender<arithmetic_t<T>>{values[i], i}; };
    return fold(count, at(0), better_contender{}, at).position;
  }

  template <class T>
  [[gnu::noinline]] GRADUS_PORTABLE static index_t least(const T* values, index_t count) {
    const auto at = [=](index_t i) { return contender<arithmetic_t<T>>{reversed(arithmetic_t<T>(values[i])), i}; };
    return fold(count, at(0), better_contender{}, at).position;
  }

  template <class T, class Real>
  [[gnu::noinline]] GRADUS_PORTABLE static double mass(const T* values, index_t count, Real shift, Real scale,
                                                       T* terms) {
    ThreadBlock::wait();
    return fold(count, 0.0, functions::add{}, [=](index_t i) {
      const Real term = std::exp((values[i] - shift) * scale);
      if (terms != nullptr) terms[i] = T(term);
      return double{term};
    });
  }

  template <class T, class Real>
  GRADUS_PORTABLE static void affine(const T* values, index_t count, Real shift, Real scale, Real offset, T* out) {
    each(count, [=](index_t i) { out[i] = T((values[i] - shift) * scale + offset); });
  }

  /// Each thread reads a run of values before the scan, and writes after it, so the output may be the input.
  [[gnu::noinline]] GRADUS_PORTABLE static index_t keep(const float* values, const std::int32_t* ids, index_t first_id,
                                                        index_t count, float floor, float* kept_values,
                                                        std::int32_t* kept_ids) {
    constexpr int run = 8;
    index_t kept = 0;
    GRADUS_ROLLED
    for (index_t begin = 0; begin < count; begin += run * ThreadBlock::size) {
      const index_t first = begin + run * ThreadBlock::rank();
      std::array<float, run> my_values{};
      std::array<std::int32_t, run> my_ids{};
      const auto stays = [&](int i) { return first + i < count && !(my_values[i] < floor); };
      index_t mine = 0;
      for (int i = 0; i < run; ++i) {
        if (first + i >= count) continue;
        my_values[i] = values[first + i];
        my_ids[i] = ids != nullptr ? ids[first + i] : static_cast<std::int32_t>(first_id + first + i);
        mine += stays(i) ? 1 : 0;
      }
      const block_sums<index_t> sums = ThreadBlock::scan(mine);
      index_t place = kept + sums.through_mine - mine;
      for (int i = 0; i < run; ++i) {
        if (!stays(i)) continue;
        kept_ids[place] = my_ids[i];
        kept_values[place++] = my_values[i];
      }
      kept += sums.total;
    }
    ThreadBlock::wait();
    return kept;
  }

  /// Halves the range of floats until one is left. A histogram would take fewer rounds, but atomic sums of floats
  /// differ from run to run.
  [[gnu::noinline]] GRADUS_PORTABLE static quantile quantile_of(const float* keys, const float* weights, index_t count,
                                                                double target, float* /*scratch*/) {
    const auto weight_where = [=](auto holds) {
      return fold(count, 0.0, functions::add{},
                  [=](index_t i) { return holds(keys[i]) ? (weights != nullptr ? weights[i] : 1.0) : 0.0; });
    };
    const auto key_at = [=](index_t i) { return keys[i]; };
    index_t low = ordinal_of(fold(count, keys[0], functions::minimum{}, key_at));
    index_t high = ordinal_of(fold(count, keys[0], functions::maximum{}, key_at));
    while (low < high) {
      const index_t middle = high - (high - low) / 2;
      const bool reached = weight_where([floor = float_of(middle)](float key) { return key >= floor; }) >= target;
      low = reached ? middle : low;
      high = reached ? high : middle - 1;
    }

    const float cut = float_of(low);
    const index_t ties =
        fold(count, index_t{0}, functions::add{}, [=](index_t i) { return index_t{keys[i] == cut ? 1 : 0}; });
    const double missing = target - weight_where([=](float key) { return key > cut; });
    const double tied = weight_where([=](float key) { return key == cut; });
    return quantile::among_ties(cut, ties, missing / (tied / static_cast<double>(ties)));
  }

 private:
  /// Turns the order of values round.
  template <class T>
  GRADUS_PORTABLE static T reversed(T value) {
    if constexpr (std::same_as<T, bool>) {
      return !value;
    } else {
      return static_cast<T>(std::integral<T> ? -1 - value : -value);
    }
  }

  /// Numbers the floats in their order.
  GRADUS_PORTABLE static index_t ordinal_of(float value) {
    const index_t magnitude = bits_as<std::uint32_t>(value) & ~float_sign;
    return value < 0 ? -magnitude : magnitude;
  }

  GRADUS_PORTABLE static float float_of(index_t ordinal) {
    const auto magnitude = bits_as<float>(static_cast<std::uint32_t>(ordinal < 0 ? -ordinal : ordinal));
    return ordinal < 0 ? -magnitude : magnitude;
  }
};

}  // namespace gradus::detail
