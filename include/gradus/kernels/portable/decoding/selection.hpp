#pragma once

// Kernels that choose tokens. Sampling is the Gumbel-max trick: each score gets noise, and the best wins. The noise
// is a function of the seed, the row's stream, its position and the token, and of nothing else.

#include <cmath>
#include <cstdint>

#include <gradus/kernels/portable/decoding/candidates.hpp>
#include <gradus/kernels/portable/decoding/sequences.hpp>
#include <gradus/runtime/device_state.hpp>

namespace gradus::detail {

struct noise_key {
  std::uint32_t low, high;

  static constexpr std::uint32_t spread = 0x9E37'79B1;
  static constexpr std::uint32_t first_mix = 0x7FEB'352D;
  static constexpr std::uint32_t second_mix = 0x846C'A68B;

  /// The choice of tokens is use 0.
  GRADUS_PORTABLE static noise_key of(std::uint64_t seed, const row_state& row, std::uint64_t use = 0) {
    const std::uint64_t own_seed = seed + static_cast<std::uint64_t>(row.seed_offset);
    const std::uint64_t key =
        scramble(scramble(scramble(own_seed) ^ row.stream() ^ use) + static_cast<std::uint64_t>(row.length));
    return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32U)};
  }

  /// Replaces token ids, one or a vector of them, by their random bits. Device code has no vectors, so this is not
  /// marked portable, and a GPU reaches it as a constexpr function.
  template <class Words>
  [[gnu::always_inline]] constexpr void mix(Words& x) const {
    x = x * spread + low;
    x = (x ^ (x >> 16U)) * first_mix + high;
    x = (x ^ (x >> 15U)) * second_mix;
    x ^= x >> 16U;
  }

  [[nodiscard]] GRADUS_PORTABLE double gumbel(std::int32_t token) const {
    auto bits = static_cast<std::uint32_t>(token);
    mix(bits);
    return -std::log(-std::log1p(-(bits + 0.5) * 0x1p-32));
  }
};

/// The best noisy score so far. A NaN takes the lead and keeps it.
struct gumbel_max {
  candidate_row row;
  noise_key key;
  double temperature;
  index_t leader = 0;
  double lead = -HUGE_VAL;

  GRADUS_PORTABLE void consider(index_t i) {
    if (row.values[i] == -infinity || is_nan(lead)) return;
    const double result = row.values[i] / temperature + key.gumbel(row.id(i));
    if (result <= lead) return;
    leader = i;
    lead = result;
  }
};

GRADUS_PORTABLE inline void find_gumbel_max(plain_loops /*loops*/, gumbel_max& state) {
  for (index_t i = 0; i < state.row.count; ++i) state.consider(i);
}

/// A row that has ended need not have a token left.
GRADUS_PORTABLE inline std::int32_t checked_choice(candidate_row list, index_t chosen, index_t row, bool ended,
                                                   const char* operation, fault* faults) {
  if (ended) return list.id(chosen);
  if (is_nan(list.values[chosen])) faults->record(fault::nan_score, operation, row);
  if (list.values[chosen] == -infinity) faults->record(fault::no_token_left, operation, row);
  return list.id(chosen);
}

struct greedy_kernel : row_kernel<greedy_kernel> {
  candidate_view in;
  const row_state* states;  ///< One of these two says which rows have ended.
  const bool* unfinished;
  std::int32_t* out;
  fault* faults;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const index_t best = Loops::best(in[row].values, in[row].count);
    const bool ended = states != nullptr ? states[row].ended != 0 : unfinished != nullptr && !unfinished[row];
    Loops::once([&] { out[row] = checked_choice(in[row], best, row, ended, "greedy", faults); });
  }
};

struct sample_kernel : row_kernel<sample_kernel> {
  candidate_view in;
  const row_state* states;
  std::uint64_t seed;
  std::int32_t* out;
  fault* faults;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    gumbel_max state{in[row], noise_key::of(seed, states[row]), in.temperature};
    find_gumbel_max(Loops{}, state);
    Loops::once(
        [&] { out[row] = checked_choice(state.row, state.leader, row, states[row].ended != 0, "sample", faults); });
  }
};

/// Adds the noise of `sample_kernel` to dense scores.
struct add_noise_kernel : row_kernel<add_noise_kernel> {
  const row_state* states;
  std::uint64_t seed;
  float* values;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const noise_key key = noise_key::of(seed, states[row]);
    Loops::each(length, [&](index_t token) {
      float& value = values[row * length + token];
      if (value != -infinity) value = static_cast<float>(value + key.gumbel(static_cast<std::int32_t>(token)));
    });
  }
};

struct uniform_noise_kernel {
  index_t rows, count;
  const row_state* states;
  std::uint64_t seed, use;
  float* out;

  [[nodiscard]] index_t size() const { return rows * count; }

  GRADUS_PORTABLE void operator()(index_t item) const {
    auto bits = static_cast<std::uint32_t>(item % count);
    noise_key::of(seed, states[item / count], use).mix(bits);
    out[item] = (static_cast<float>(bits >> 9U) + 0.5F) * 0x1p-23F;
  }
};

/// Sorts the `k` best of each short list to the front of a row, which is filled up with masked scores.
struct leaders_kernel {
  index_t rows, k;
  candidate_view in;
  float* values;
  std::int32_t* ids;
  fault* faults;

  [[nodiscard]] index_t size() const { return rows; }

  GRADUS_PORTABLE void operator()(index_t row) const {
    float* best = values + row * k;
    std::int32_t* best_ids = ids + row * k;
    for (index_t i = 0; i < k; ++i) {
      best[i] = -infinity;
      best_ids[i] = 0;
    }
    const candidate_row list = in[row];
    for (index_t i = 0; i < list.count; ++i) {
      const float value = list.values[i] / in.temperature;
      if (is_nan(value)) faults->record(fault::nan_score, "best_tokens", row);
      for (index_t place = k - 1; place >= 0 && value > best[place]; --place) {
        if (place + 1 < k) {
          best[place + 1] = best[place];
          best_ids[place + 1] = best_ids[place];
        }
        best[place] = value;
        best_ids[place] = list.id(i);
      }
    }
  }
};

/// Of `count` tokens in each row.
struct log_probability_kernel : row_kernel<log_probability_kernel> {
  const float* logits;
  index_t count;
  const std::int32_t* tokens;
  const float* listed;  ///< If not null, a token for which this is -infinity only fills a place.
  float* out;
  fault* faults;

  template <class Loops>
  GRADUS_PORTABLE void run(index_t row) const {
    const float* values = logits + row * length;
    const float top = values[Loops::best(values, length)];
    const double total = Loops::mass(values, length, top, 1.0F, static_cast<float*>(nullptr));
    Loops::once([&] {
      if (is_nan(top) || top == infinity) faults->record(fault::nan_score, "log_probabilities", row);
      for (index_t i = row * count; i < (row + 1) * count; ++i) {
        const bool exists = tokens[i] >= 0 && tokens[i] < length;
        if (!exists) faults->record(fault::bad_index, "log_probabilities", tokens[i], length);
        const bool counts = exists && (listed == nullptr || listed[i] > -infinity);
        out[i] = counts ? static_cast<float>(values[tokens[i]] - top - std::log(total)) : -infinity;
      }
    });
  }
};

}  // namespace gradus::detail
