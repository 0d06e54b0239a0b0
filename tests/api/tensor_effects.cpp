// What the functions of tensors in 0.1.0 do, away from their fixed points.

#include "tables.hpp"

namespace api_0_2::tensor_effects {

using namespace tables;

TEST_CASE("0.1: functions of tensors, away from their fixed points") {
  using list = tensor<shape<dim<>>, float, cpu>;
  const auto x = from_values<list>({3}, {4, 1, 9});
  CHECK((to_vector(sqrt(x)) == floats{2, 1, 3} && to_vector(pow(x, 2)) == floats{16, 1, 81} && rsqrt(x)(0) == 0.5));
  CHECK((sin(x)(1) == Approx(0.841471) && tanh(x)(1) == Approx(0.761594) && erf(x)(1) == Approx(0.842701)));
  CHECK((to_vector(clamp(x, 2, 5)) == floats{4, 2, 5} && to_vector(masked_fill(x, x > 5, 0)) == floats{4, 1, 0}));
  CHECK((isnan(sqrt(-x))(0) && !isfinite(x / 0)(0) && any(x > 5)() && !all(x > 5)()));
  CHECK(to_vector(sort<nth<0>>(x, order::ascending).values) == floats{1, 4, 9});
  CHECK((cast<std::int32_t>(x / 2)(2) == 4 && clone(x).data() != x.data()));
  CHECK(contiguous(slice<nth<0>>(x, {0, 3, 2})).data()[1] == 9);
  CHECK_THROWS_AS((checked<tensor<shape<dim<unnamed, 2>>, float, cpu>>(x)), failure);
}

}  // namespace api_0_2::tensor_effects
