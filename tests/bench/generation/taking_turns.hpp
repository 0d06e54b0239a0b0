#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

double seconds(const auto& work) {
  const auto begun = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count();
}

/// The median of the time of `first` over that of `second`. They take turns at going first.
double median_ratio(int rounds, const auto& first, const auto& second) {
  std::vector<double> ratios;
  for (int round = 0; round <= rounds; ++round) {
    const double early = round % 2 == 0 ? seconds(second) : 0;
    const double own = seconds(first);
    const double other = round % 2 == 0 ? early : seconds(second);
    if (round > 0) ratios.push_back(own / other);
  }
  std::sort(ratios.begin(), ratios.end());
  return ratios[ratios.size() / 2];
}
