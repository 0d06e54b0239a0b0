#pragma once

// The factors of a matrix of integers. An input that matters more has its weights enlarged before they are rounded, and
// its activations reduced, so that neither side's rounding is ruled by a few large values.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <gradus/kernels/portable/scramble.hpp>
#include <gradus/kernels/weights/panel_packing.hpp>
#include <gradus/runtime/parallel.hpp>

namespace gradus::detail {

inline float median_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// The square of each input's largest weight. Without calibration this is the best sign of where activations are large.
/// Small weights are no sign of small activations, so none counts as less than the median.
inline std::vector<float> guessed_importance(std::span<const array> parts, std::optional<row_reader> read,
                                             index_t panels) {
  const index_t inputs = parts.front().sizes[1];
  const auto padded = static_cast<std::size_t>(round_up(inputs, baseline::width));
  std::vector<float> all(padded);
  std::mutex mutex;
  const auto raise = [padded](float* largest, const float* weights) {
    using namespace baseline;
    for (std::size_t i = 0; i < padded; i += width)
      store(largest + i, larger(magnitude(load(weights + i)), load(largest + i)));
  };
  parallel_for(panels, panel_width * inputs, [&](index_t begin, index_t end) {
    std::vector<float> own(padded), weights(padded);
    panel_source source(parts, read);
    for (index_t panel = begin; panel < end; ++panel) {
      for (const weight_row& row : source.rows_of(panel)) {
        if (row.data == nullptr) break;
        row.widen(0, inputs, weights.data());
        raise(own.data(), weights.data());
      }
    }
    const std::lock_guard lock(mutex);
    raise(all.data(), own.data());
  });
  all.resize(static_cast<std::size_t>(inputs));
  for (const float median = median_of(all); float& largest : all)
    largest = std::max(largest * largest, median * median);
  return all;
}

/// Weights grow by the fourth root of their input's importance, relative to the median. If that is the mean square of
/// its activations, both sides share its size evenly. Signs that look random keep weights that are alike from being
/// turned into one large coefficient.
inline void set_factors(std::span<float> factors, std::span<const float> importance) {
  const float median = median_of({importance.begin(), importance.end()});
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const float ratio = i < importance.size() ? importance[i] / median : 1;
    const float growth = std::isnan(ratio) ? 1 : std::sqrt(std::sqrt(std::clamp(ratio, 1e-2F, 1e4F)));
    factors[i] = (scramble(i) % 2 == 0 ? 1.0F : -1.0F) / (turn_length * growth);
  }
}

}  // namespace gradus::detail
