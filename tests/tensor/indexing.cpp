#include "fixtures.hpp"

TEMPLATE_TEST_CASE("gather, scatter and index_select", "", EACH_TYPING) {
  const reference a = random_values({3, 4}, 10);
  const reference where{{3, 0}, {1, 2}, {2, 2}};
  const reference news{{10, 11}, {12, 13}, {14, 15}};
  const auto x = matrix<TestType>(a);
  const auto indices = typed<TestType, std::int32_t, three_rows, dim<depth, 2>>(where);
  const auto at = [&](std::size_t i, std::size_t j) { return static_cast<std::size_t>(where(i, j)); };

  CHECK(matches(gather<columns>(x, indices), tabulate(3, 2, [&](auto i, auto j) { return a(i, at(i, j)); })));

  reference scattered = a;
  reference filled = a;
  for (std::size_t i = 0; i < 6; ++i) {
    scattered(i / 2, at(i / 2, i % 2)) = news(i / 2, i % 2);
    filled(i / 2, at(i / 2, i % 2)) = -5;
  }
  CHECK(matches(scatter<columns>(x, indices, typed<TestType, float, three_rows, dim<depth, 2>>(news)), scattered));
  CHECK(matches(scatter(x, indices, -5, 1), filled));
  CHECK(matches(x, a));

  const auto list = typed<TestType, std::int64_t, dim<unnamed, 2>>({2, 0});
  CHECK(matches(index_select<rows>(x, list), tabulate(2, 4, [&](auto i, auto j) { return a(2 - 2 * i, j); })));
  CHECK(size_of<rows>(index_select<rows>(x, list)) == 2);
  reference table = tabulate(3, 6, [&](auto i, auto j) { return a(i, at(j / 2, j % 2)); });
  CHECK(matches(index_select(x, indices, 1), table.reshape({3, 3, 2})));
}

TEMPLATE_TEST_CASE("a bad index throws by the time the result is read", "", cpu, emulated) {
  const auto x = zeros<tensor<any_shape, float, TestType>>({3, 4});
  using ints = tensor<any_shape, std::int32_t, TestType>;
  CHECK_FAILS(to<cpu>(gather(x, full<ints>({3, 1}, 4), 1)), out_of_range, "gather", "index 4", "size 4");
  CHECK_FAILS(to<cpu>(scatter(x, full<ints>({1, 4}, -1), 1, 0)), out_of_range, "scatter", "index -1");
  CHECK_FAILS(to<cpu>(index_select(x, full<ints>({1}, 3), 0)), out_of_range, "index_select", "size 3");
  CHECK_FAILS(gather(x, zeros<ints>({2, 1}), 1), shape_mismatch, "[3, 4]", "[2, 1]");
  CHECK_FAILS(scatter(x, zeros<ints>({3, 1}), x, 1), shape_mismatch, "[3, 4]", "[3, 1]");
  CHECK(to<cpu>(x)(0, 0) == 0);
}
