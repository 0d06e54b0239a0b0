// A processor written as thrust::transform. A host compiler builds this file for `cpu`, and nvcc for a GPU.

#include <iostream>

#include <gradus/generation.hpp>
#include <gradus/interop/thrust.hpp>  // Before Thrust's headers, which would otherwise ask for CUDA.

#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

using namespace gradus;

#if defined(__CUDACC__)
using device = gpu<0>;
#else
using device = cpu;
#endif

struct lowered {
  float penalty;
  constexpr float operator()(float score) const { return score - penalty; }  // A GPU can call what is constexpr.
};

score_matrix<device> prefer_even_ids(const sequences<device>& /*context*/, const scores<device>& given) {
  return update(given.dense(), [](auto out) {
    const auto odd = as_thrust(slice<axis::vocab>(out, {.begin = 1, .step = 2}));
    thrust::transform(odd.policy(), odd.begin(), odd.end(), odd.begin(), lowered{2});
  });
}

int main() {
  thrust::device_vector<float> numbers(20);
  thrust::sequence(numbers.begin(), numbers.end());
  const auto ids = from_thrust<tensor<shape<dim<axis::vocab>>, float, device>>(numbers);

  // Left to itself, this model counts upwards.
  const auto count_up = [&](const token_matrix<device>& tokens) {
    return -abs(ids - unsqueeze<nth<-1>>(cast<float>(tokens) + 1.25));
  };
  const auto result = generate(model_from<device>(count_up, {.pad = 0}), sequences<device>{{3}}, {.max_new_tokens = 4},
                               {.processor = prefer_even_ids});
  for (const token_id id : result.sequences[0][0].ids) std::cout << id << ' ';
  std::cout << '\n';
}
