#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include <gradus/kernels/portable/tensor/strided.hpp>
#include <gradus/runtime/launch.hpp>

namespace gradus::detail {

/// Whether the elements may be visited in any order. A scatter's may not: of two writes to one place, the last wins.
template <class Body>
inline constexpr bool is_pointwise = false;
template <class... Parameters>
inline constexpr bool is_pointwise<map_body<Parameters...>> = true;

/// Some elements along the last axis, of up to four arrays.
struct strided_run {
  std::array<index_t, 4> start;
  std::array<index_t, 4> step;
  index_t length;
  index_t ahead;  ///< From this run's output to one that is soon to be written.
  bool dense;     ///< Whether every step is 1.
};

/// Works out offsets once for each run, where the portable kernel divides for every element. All bodies share this.
void for_each_run(const extents& sizes, const extents* strides, std::size_t count, index_t cost, const void* body,
                  void (*visit)(const void*, const strided_run&));

/// Does a run as one block copy, if it is one.
template <class Body>
bool copy_run(const Body& /*body*/, const strided_run& /*run*/) {
  return false;
}

template <class T>
bool copy_run(const map_body<functions::identity, T, std::index_sequence<0>, elements_of<T>>& body,
              const strided_run& run) {
  if (run.dense) std::memmove(body.out + run.start[0], body.source.data + run.start[1], run.length * sizeof(T));
  return run.dense;
}

template <class T, class Index>
bool copy_run(const indexed_copy_body<T, Index, false>& body, const strided_run& run) {
  const index_t index = body.indices[run.start[2]];
  if (run.step[0] != 1 || run.step[1] != 1 || run.step[2] != 0 || index < 0 || index >= body.axis_size) return false;
  std::memcpy(body.target + run.start[0], body.source + run.start[1] + index * body.axis_stride,
              run.length * sizeof(T));
  return true;
}

template <class Body, std::size_t... Array>
void visit_run(const void* erased, const strided_run& shared) {
  const Body body = *static_cast<const Body*>(erased);
  const strided_run run = shared;
  if (copy_run(body, run)) return;
  if constexpr (is_pointwise<Body>) {
    if (run.dense) {
      GRADUS_SIMD_LOOP
      for (index_t i = 0; i < run.length; ++i) body((run.start[Array] + i)...);
      return;
    }
    __builtin_prefetch(body.out + run.start[0] + run.ahead, 1);
  }
  for (index_t i = 0; i < run.length; ++i) body((run.start[Array] + i * run.step[Array])...);
}

template <class Body, std::size_t Count>
void run_on_cpu(const strided_kernel<Body, Count>& work) {
  static_assert(Count <= std::tuple_size_v<decltype(strided_run::start)>);
  [&]<std::size_t... Array>(std::index_sequence<Array...>) {
    for_each_run(work.walk.sizes, work.walk.strides.data(), Count, is_pointwise<Body> ? 1 : 0, &work.body,
                 &visit_run<Body, Array...>);
  }(std::make_index_sequence<Count>{});
}

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/kernels/cpu/strided.ipp>
#endif
