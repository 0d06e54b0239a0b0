// Axes by name, sizes that are known when compiling or only when running, and the failure for a wrong size.

#include <iostream>

#include <gradus/tensor.hpp>

using namespace gradus;

using three_scores = tensor<shape<dim<axis::batch>, dim<axis::vocab, 3>>, float, cpu>;
using some_scores = tensor<shape<dim<axis::batch>, dim<axis::vocab>>, float, cpu>;

int main() {
  const auto x = from_values<three_scores>({2, 3}, {1, 5, 2, 7, 0, 3});
  std::cout << x << '\n' << argmax<axis::vocab>(x) << '\n';

  const some_scores loose = x;
  const auto exact = checked<three_scores>(loose);
  std::cout << exact + loose << '\n';

  try {
    std::cout << x + zeros<some_scores>({2, 4}) << '\n';
  } catch (const failure& error) {
    std::cout << error.what() << '\n';
  }
}
