#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include <gradus/kernels/launch.hpp>
#include <gradus/kernels/portable/strided.hpp>

namespace gradus::detail {

/// Whether the elements may be visited in any order. A scatter's may not: of two writes to one place, the last wins.
template <class Body>
inline constexpr bool is_pointwise = false;
template <class... Parameters>
inline constexpr bool is_pointwise<map_body<Parameters...>> = true;

template <class Body, std::size_t Count, std::size_t... Array>
void run_along_last_axis(const strided_kernel<Body, Count>& work, index_t begin, index_t end,
                         std::index_sequence<Array...> /*arrays*/) {
  const Body body = work.body;
  const index_t length = work.walk.sizes.back();
  const std::array<index_t, Count> step{work.walk.strides[Array].back()...};
  while (begin < end) {
    const index_t run = std::min(end - begin, length - begin % length);
    const std::array<index_t, Count> start = work.walk.offsets(begin);
    if (is_pointwise<Body> && ((step[Array] == 1) && ...)) {
      const auto visit = [&body, start](index_t i) { body({(start[Array] + i)...}); };
#if defined(_OPENMP) && !defined(__clang__)  // Clang vectorises this unasked, and warns when asked in vain.
#pragma omp simd
#endif
      for (index_t i = 0; i < run; ++i) visit(i);
    } else {
      for (index_t i = 0; i < run; ++i) body({(start[Array] + i * step[Array])...});
    }
    begin += run;
  }
}

/// Works out offsets once for each run along the last axis, where the portable kernel divides for every element.
template <class Body, std::size_t Count>
void run_on_cpu(const strided_kernel<Body, Count>& work) {
  parallel_for(work.size(), is_pointwise<Body> ? 1 : 0, [&](index_t begin, index_t end) {
    run_along_last_axis(work, begin, end, std::make_index_sequence<Count>{});
  });
}

}  // namespace gradus::detail
