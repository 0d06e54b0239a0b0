#include "fixtures.hpp"

namespace {

reference product(const reference& a, const reference& b) {
  return tabulate(a.shape()[0], b.shape()[1], [&](auto i, auto j) {
    double total = 0;
    for (std::size_t k = 0; k < b.shape()[0]; ++k) total += a(i, k) * b(k, j);
    return total;
  });
}

}  // namespace

TEMPLATE_TEST_CASE("matmul", "", EACH_TYPING) {
  const reference a = random_values({3, 4}, 11);
  reference b = random_values({4, 5}, 12);
  reference v = random_values({4, 1}, 13);
  const auto x = matrix<TestType>(a);
  CHECK(matches(matmul(x, typed<TestType, float, four_columns, dim<depth, 5>>(b)), product(a, b)));
  CHECK(matches(matmul(x, transpose<rows, columns>(x)), product(a, xt::transpose(a))));

  reference expected = product(a, v);
  const auto vector = typed<TestType, float, four_columns>(v.reshape({4}));
  CHECK(matches(matmul(x, vector), expected.reshape({3})));
  CHECK(matches(matmul(vector, transpose<rows, columns>(x)), expected));
  CHECK(matmul(vector, vector).rank() == 0);
}

TEMPLATE_TEST_CASE("matmul broadcasts its leading axes", "", cpu, emulated) {
  const auto a = tensor_of<tensor<any_shape, float, TestType>>(random_values({2, 1, 3, 4}, 14));
  const auto b = tensor_of<tensor<any_shape, float, TestType>>(random_values({5, 4, 2}, 15));
  const auto result = matmul(a, b);
  REQUIRE(result.sizes() == extents{2, 5, 3, 2});
  for (index_t i = 0; i < 10; ++i) {
    const reference left = values_of(select(select(a, i / 5, 0), 0, 0));
    const reference expected = product(left, values_of(select(b, i % 5, 0)));
    CHECK(matches(select(select(result, i / 5, 0), i % 5, 0), expected));
    CHECK(matches(select(select(matmul(a, select(b, i % 5, 0)), i / 5, 0), 0, 0), expected));
  }
  CHECK_FAILS(matmul(b, a), shape_mismatch, "matmul", "[5, 4, 2]", "[2, 1, 3, 4]");
}

TEST_CASE("a row of a product has the same bits whatever its neighbours and the thread count") {
  const reference a = random_values({19, 67}, 16);
  const reference b = random_values({67, 83}, 17);
  const auto x = tensor_of<any_floats>(a);
  const auto y = tensor_of<any_floats>(b);
  const auto whole = matmul(x, y);
  CHECK(matches(whole, product(a, b)));
  const thread_count threads(GENERATE(1, 3));
  for (index_t count = 1; count < 19; ++count) {
    CHECK(to_vector(matmul(slice(x, {-count}, 0), y)) == to_vector(slice(whole, {-count}, 0)));
  }
}

TEST_CASE("matmul in other dtypes, and over nothing") {
  const loose x = arange<any_floats>({2, 2});
  for (const dtype type : {dtype::int32, dtype::f16, dtype::f64}) {
    CHECK(matches(matmul(cast(x, type), cast(x, type)), {{2, 3}, {6, 11}}));
  }
  CHECK(matches(matmul(zeros<any_floats>({1, 0}), zeros<any_floats>({0, 2})), {{0, 0}}));
}
