#include <gradus/interop/thrust.hpp>

#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("any view is a Thrust range in row-major order", "", cpu, emulated) {
  const auto x = arange<tensor<shape<three_rows, four_columns>, float, TestType>>();
  const auto elements = [](const auto& view) {
    const auto range = as_thrust(view);
    return std::vector<float>(range.begin(), range.end());
  };
  CHECK(elements(slice<columns>(permute<columns, rows>(x), {1, 4, 2})) == std::vector<float>{1, 5, 9, 3, 7, 11});
  CHECK(elements(select<rows>(select<columns>(x, 2), 1)) == std::vector<float>{6});
  CHECK(elements(slice<rows>(x, {0, 0})).empty());

  const auto kept = as_thrust(broadcast_like(select<columns>(x, 0) + 1, x));
  static_assert(!std::is_assignable_v<decltype(*kept.begin()), float>);
  CHECK(kept.size() == 12);
  CHECK(thrust::reduce(kept.policy(), kept.begin(), kept.end()) == 4 * (1 + 5 + 9));

  const auto sorted = update(x, [](auto out) {
    const auto column = as_thrust(select<columns>(out, 1));
    thrust::sort(column.policy(), column.begin(), column.end(), thrust::greater<float>());
  });
  CHECK(elements(sorted) == std::vector<float>{0, 9, 2, 3, 4, 5, 6, 7, 8, 1, 10, 11});
  CHECK(elements(select<columns>(x, 1)) == std::vector<float>{1, 5, 9});
}

TEST_CASE("Thrust's vectors and pointers are tensors without a copy") {
  thrust::host_vector<float> values(6, 1);
  const auto x = from_thrust<floats<dim<rows>, dim<columns, 3>>>(values);
  CHECK((x.sizes() == extents{2, 3} && x.data() == values.data()));
  CHECK(from_thrust<any_floats>(values).sizes() == extents{6});
  CHECK_FAILS(from_thrust<floats<four_columns>>(values), shape_mismatch, "from_thrust", "[6]");

  thrust::device_vector<float> moved(values);
  const float* first = thrust::raw_pointer_cast(moved.data());
  CHECK(from_thrust<any_floats>(moved.data() + 1, {2}, {.strides = {2}}).data() == first + 1);
  const auto owner = from_thrust<any_floats>(std::move(moved), {3, 2});
  CHECK((owner.data() == first && sum(owner)() == 6));
}

TEST_CASE("Thrust is refused in a graph, which would not replay its work") {
  const auto range = as_thrust(ones<tensor<shape<four_columns>, float, emulated>>());
  CHECK_FAILS(detail::graph(emulated::id, [&] { static_cast<void>(range.policy()); }), unsupported, "Thrust");
}
