// A tour of the tensor types. Each assertion is checked when this file is compiled.

#include <iostream>

#include <gradus/tensor.hpp>

using namespace gradus;

struct expert;
using votes = tensor<shape<dim<axis::batch>, dim<expert, 3>>, float, cpu>;
using loose = tensor<any_shape, any_dtype, any_device>;

int main() {
  const auto x = from_values<votes>({2, 3}, {1, 5, 2, 7, 0, 3});

  const auto best = argmax<expert>(x);  // or argmax<nth<-1>>(x), or argmax(x, 1)
  static_assert(std::same_as<decltype(best), const tensor<shape<dim<axis::batch>>, std::int32_t, cpu>>);

  const loose forgotten = x;                       // Forgetting is implicit and free.
  const auto learned = checked<votes>(forgotten);  // Learning is checked, and copies nothing.

  const auto edited = update(learned, [](auto out) { assign(select<expert>(out, 0), -1); });
  static_assert(broadcastable<votes, loose> && !broadcastable<votes, decltype(cast<bf16>(x))>);

  std::cout << best << '\n' << edited << '\n';
}
