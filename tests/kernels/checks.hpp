#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include <gradus/runtime/launch.hpp>

namespace kernel_checks {

using namespace gradus;
using namespace gradus::detail;
using values = std::vector<float>;

inline int failures = 0;

template <class... Words>
void check(bool holds, const Words&... words) {
  if (holds) return;
  ++failures;
  ((std::cerr << words << ' '), ...) << "failed\n";
}

inline values normal(index_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<float> draw;
  values result(count);
  for (float& value : result) value = draw(engine);
  return result;
}

inline bool close(const values& a, const values& b, float tolerance) {
  return std::ranges::equal(a, b, [&](float x, float y) { return std::fabs(x - y) <= tolerance * (1 + std::fabs(y)); });
}

template <class Kernel>
values simd(Kernel work, index_t count) {
  values result(count);
  work.out = result.data();
  run_on_cpu(work);
  return result;
}

template <class Kernel>
values portable(Kernel work, index_t count) {
  values result(count);
  work.out = result.data();
  run_portable(work, 0, work.size());
  return result;
}

}  // namespace kernel_checks
