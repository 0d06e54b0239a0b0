#include <limits>

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("arithmetic and comparisons broadcast", "", EACH_TYPING) {
  const reference a = random_values({3, 4}, 6);
  const reference b{a(0, 0), 1, a(2, 2), -1};
  const reference c = random_values({3, 1}, 7);
  const auto x = matrix<TestType>(a);
  const auto y = typed<TestType, float, four_columns>(b);
  const auto z = typed<TestType, float, three_rows, dim<unnamed, 1>>(c);

  CHECK(matches(x + y, a + b));
  CHECK(matches(y - z, b - c));
  CHECK(matches(x * z, a * c));
  CHECK(matches(x / y, a / b));
  CHECK(matches(x * 0.5, a * 0.5));
  CHECK(matches(2 - x, 2 - a));
  CHECK(matches(minimum(x, y), xt::minimum(a, b)));
  CHECK(matches(maximum(x, y), xt::maximum(a, b)));
  CHECK(matches(clamp(x, -1, 0.5), xt::clip(a, -1.0, 0.5)));
  CHECK(matches(x == y, xt::equal(a, b)));
  CHECK(matches(x != y, xt::not_equal(a, b)));
  CHECK(matches(x < y, a < b));
  CHECK(matches(x <= y, a <= b));
  CHECK(matches(x > y, a > b));
  CHECK(matches(x >= y, a >= b));
  CHECK(matches((x > y && z < x) || !(x < y || z < x), (a > b && c < a) || !(a < b || c < a)));
  CHECK(matches(where(x > y, y, z), xt::where(a > b, b, c)));
  CHECK(matches(masked_fill(x, x > y, 9), xt::where(a > b, 9.0, a)));
}

TEMPLATE_TEST_CASE("pointwise functions", "", EACH_TYPING) {
  const reference a = random_values({3, 4}, 8);
  const auto x = matrix<TestType>(a);
  const auto each = [&](double (*function)(double)) {
    return tabulate(3, 4, [&](auto i, auto j) { return function(a(i, j)); });
  };
  CHECK(matches(-x, each([](double v) { return -v; })));
  CHECK(matches(abs(x), each(std::fabs)));
  CHECK(matches(relu(x), each([](double v) { return v > 0 ? v : 0; })));
  CHECK(matches(exp(x), each(std::exp)));
  CHECK(matches(log(x), each(std::log)));
  CHECK(matches(sqrt(x), each(std::sqrt)));
  CHECK(matches(rsqrt(x), each([](double v) { return std::pow(v, -0.5); })));
  CHECK(matches(pow(x, 3), each([](double v) { return v * v * v; })));
  CHECK(matches(sin(x), each(std::sin)));
  CHECK(matches(cos(x), each(std::cos)));
  CHECK(matches(tanh(x), each(std::tanh)));
  CHECK(matches(erf(x), each(std::erf)));
  CHECK(matches(floor(x), each(std::floor)));
  CHECK(matches(sigmoid(x), each([](double v) { return (1 + std::tanh(v / 2)) / 2; })));
  CHECK(matches(isnan(log(x)), each([](double v) { return v < 0 ? 1.0 : 0.0; })));
  CHECK(matches(isfinite(log(relu(x))), each([](double v) { return v > 0 ? 1.0 : 0.0; })));
}

TEST_CASE("large and strided operands give the same on any number of threads") {
  const reference a = random_values({301, 203}, 9);
  const auto x = tensor_of<any_floats>(a);
  const thread_count threads(GENERATE(1, 3));
  CHECK(matches(x + x, a + a));
  CHECK(matches(transpose(x, 0, 1) + select(x, 0, 1),
                tabulate(203, 301, [&](auto i, auto j) { return a(j, i) + a(j, 0); })));
}

TEST_CASE("integer arithmetic is defined for all values, and small floats compute in float") {
  using ints = tensor<any_shape, std::int32_t, cpu>;
  constexpr std::int32_t lowest = std::numeric_limits<std::int32_t>::min();
  const auto x = from_values<ints>({3}, {lowest, -7, 7});
  CHECK(to_vector(x / from_values<ints>({3}, {-1, 2, 0})) == std::vector<std::int32_t>{lowest, -3, 0});
  CHECK(to_vector(x - 1) == std::vector<std::int32_t>{-(lowest + 1), -8, 6});
  CHECK(matches(cast<bf16>(from_values<any_floats>({2}, {1.5F, 256})) + 1, {2.5, 256}));
  CHECK(matches(full<tensor<any_shape, f16, cpu>>({1}, 60'000) / 120'000, {0.5}));
  CHECK(matches(maximum(from_values<any_floats>({2}, {NAN, 1}), 2), {NAN, 2}));
}

TEST_CASE("a broadcast with the wrong dynamic sizes throws, and gives both shapes") {
  const auto x = zeros<floats<dim<rows>, dim<columns>>>({3, 4});
  const auto y = zeros<floats<dim<columns, 5>>>();
  CHECK_FAILS(x + y, shape_mismatch, "add", "[3, 4]", "[5]");
  CHECK_FAILS(x == y, shape_mismatch, "equal", "[3, 4]", "[5]");
  CHECK_FAILS(where(y == y, x, x), shape_mismatch, "where", "[3, 4]", "[5]");
  CHECK((zeros<floats<dim<columns>>>({1}) + y).sizes() == extents{5});
  CHECK((zeros<any_floats>({0, 5}) + y).sizes() == extents{0, 5});
}
