#include "fixtures.hpp"

#if __has_include(<xtensor/core/xmath.hpp>)
#include <xtensor/core/xmath.hpp>
#else
#include <xtensor/xmath.hpp>
#endif

#include <algorithm>
#include <numeric>

// Long enough for whole vectors and a rest, along every axis.
TEMPLATE_TEST_CASE("reductions take several axes", "", cpu, emulated) {
  const reference values = random_values({11, 3, 53}, 1);
  const auto x = typed<dynamic_sizes<TestType>, float, dim<depth>, dim<rows>, dim<columns>>(values);
  static_assert(is<tensor<shape<dim<rows>>, float, TestType>, decltype(sum<columns, depth>(x))>);
  CHECK(matches(sum<columns, depth>(x), xt::sum(values, {0, 2})));
  CHECK(matches(mean<rows, depth>(x), xt::mean(values, {0, 1})));
  CHECK(matches(max<rows, nth<-1>>(x), xt::amax(values, {1, 2})));
  CHECK(matches(min(x, 1, 0), xt::amin(values, {0, 1})));
  CHECK(matches(max<depth>(x), xt::amax(values, {0})));
  CHECK(matches(sum<rows>(x), xt::sum(values, {1})));
  CHECK(matches(sum<depth, rows>(permute<depth, columns, rows>(x)), xt::sum(values, {0, 1})));
  CHECK(matches(any<depth, rows>(x > 1.9), xt::amax(values, {0, 1}) > 1.9));
  CHECK(matches(all<columns, rows>(x < 1.98), xt::amax(values, {1, 2}) < 1.98));
  CHECK(sum<depth>(slice<columns>(x, {0, 0})).sizes() == extents{3, 0});
  CHECK_FAILS(sum(x, 2, -1), shape_mismatch, "sum", "twice");
  CHECK_FAILS((max<depth, rows>(slice<rows>(x, {0, 0}))), shape_mismatch, "max", "no elements");

  reference means = xt::mean(values, {0, 2});
  means.reshape({3, 1});
  const reference squares = xt::square(values - means);
  CHECK(matches(var<depth, columns>(x), xt::sum(squares, {0, 2}) / (11 * 53 - 1)));
  CHECK(matches(var(x, {.correction = 0}, 0, 2), xt::mean(squares, {0, 2})));
  CHECK(matches(var(x), xt::sum(xt::square(values - xt::mean(values))) / (11 * 3 * 53 - 1)));
  CHECK(matches(logsumexp<depth>(x), xt::log(xt::sum(xt::exp(values), {0}))));
  CHECK(matches(logsumexp<rows, columns>(x + 1000), xt::log(xt::sum(xt::exp(values), {1, 2})) + 1000));
}

TEMPLATE_TEST_CASE("statistics at their edges are torch's", "", cpu, emulated) {
  using X = tensor<shape<dim<rows>, dim<columns>>, float, TestType>;
  const auto x = from_values<X>({4, 2}, {-INFINITY, -INFINITY, 1, INFINITY, 0, NAN, -INFINITY, 3});
  CHECK(matches(logsumexp<columns>(x) == -INFINITY, {1, 0, 0, 0}));
  CHECK(matches(logsumexp<columns>(x) == INFINITY, {0, 1, 0, 0}));
  CHECK(matches(slice<rows>(logsumexp<columns>(x), {2}), {NAN, 3}));
  CHECK(matches(logsumexp<rows>(zeros<X>({0, 2})) == -INFINITY, {1, 1}));
  CHECK(matches(var<rows>(ones<X>({1, 2})), {NAN, NAN}));
  CHECK_FAILS(var(x, {.correction = -1}), invalid_argument, "var", "-1");

  // The sum of these squares does not fit f16.
  const auto large = cast<f16>(from_values<X>({1, 4}, {200, -200, 200, -200}));
  static_assert(is<tensor<shape<>, f16, TestType>, decltype(var(large))>);
  CHECK(matches(var<columns>(large, {.correction = 0}), {40'000}));

  const auto close = [](float a, float b, tolerance_options tolerance = {}) {
    return allclose(full<X>({2, 2}, a), full<X>({1, 1}, b), tolerance);
  };
  CHECK((close(1000, 1000.005F) && !close(1000, 1000.02F) && close(0, 1e-9F) && !close(0, 1e-7F)));
  CHECK((close(INFINITY, INFINITY) && !close(1, INFINITY) && !close(-INFINITY, INFINITY) && !close(NAN, NAN)));
  CHECK((close(1, 2, {.rtol = 0.5}) && !close(2, 1, {.rtol = 0.5}) && close(2, 1, {.atol = 1})));
  CHECK_FALSE(allclose(from_values<X>({1, 2}, {1, 2}), ones<X>({1, 2})));
  CHECK_FAILS(close(1, 1, {.atol = -1}), invalid_argument, "allclose");
  CHECK_FAILS(allclose(ones<X>({2, 2}), ones<X>({3, 2})), shape_mismatch, "allclose");
}

TEMPLATE_TEST_CASE("positions and orders are those of the standard library, in rows of any length", "", cpu, emulated) {
  using X = tensor<shape<dim<columns>>, float, TestType>;
  for (const index_t length : {1, 7, 16, 100, 256, 1037}) {
    const reference drawn = xt::round(random_values({static_cast<std::size_t>(length)}, 2) * 20);  // With ties, and -0.
    std::vector<float> values(drawn.begin(), drawn.end());
    CAPTURE(length);
    const auto x = from_values<X>({length}, values);
    CHECK(to<cpu>(argmin(x))() == std::ranges::min_element(values) - values.begin());
    CHECK(to<cpu>(argmax(x))() == std::ranges::max_element(values) - values.begin());
    CHECK(to<cpu>(argmin(cast<std::int8_t>(x)))() == std::ranges::min_element(values) - values.begin());

    std::vector<std::int32_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int32_t i) { return std::pair{-values[i], i}; });
    CHECK(to_vector(to<cpu>(sort<columns>(cast<std::int64_t>(x), order::descending).indices)) == order);
    order.resize(std::min<std::size_t>(order.size(), 20));
    CHECK(to_vector(to<cpu>(topk<columns>(x, std::ssize(order)).indices)) == order);
    CHECK(to_vector(to<cpu>(topk<columns>(cast<double>(x), std::ssize(order)).indices)) == order);

    values.back() = values[length / 2] = -NAN;
    const auto spoilt = from_values<X>({length}, values);
    CHECK((to<cpu>(argmin(spoilt))() == length / 2 && to<cpu>(argmax(spoilt))() == length / 2));
    CHECK(to<cpu>(topk<columns, 1>(spoilt).indices)(0) == length / 2);
    CHECK(to<cpu>(isnan(min(spoilt)) && isnan(max(spoilt)))());
  }
}

TEMPLATE_TEST_CASE("random tensors follow their seed and their distribution", "", cpu, emulated) {
  using X = tensor<shape<dim<>>, float, TestType>;
  const auto share = [](const auto& mask) { return to<cpu>(mean(cast<float>(mask)))(); };
  const extents many{40'000};  // A share then has a standard deviation of at most 0.0025.

  const auto uniform = random_uniform<X>(1, many);
  CHECK(share(uniform > 0 && uniform < 1) == 1);
  CHECK(std::abs(share(uniform < 0.3) - 0.3) < 0.01);
  CHECK(std::abs(share(uniform < random_uniform<X>(2, many)) - 0.5) < 0.01);
  CHECK(share(random_uniform<tensor<shape<dim<>>, bf16, TestType>>(1, many) < 1) == 1);

  const auto normal = random_normal<X>(1, many);
  for (const double x : {-2.0, -0.5, 0.0, 1.0})
    CHECK(std::abs(share(normal < x) - std::erfc(-x / std::sqrt(2)) / 2) < 0.01);
  CHECK(std::abs(share(normal < 0 && uniform < 0.5) - 0.25) < 0.01);
  CHECK(allclose(to<cpu>(slice<nth<0>, 0, 5>(normal)), random_normal<floats<dim<unnamed, 5>>>(1)));

  using ids = tensor<shape<dim<>>, std::int32_t, TestType>;
  const auto dice = random_integers<ids>(1, 6, many);
  for (int face = 0; face < 6; ++face) CHECK(std::abs(share(dice == face) - 1.0 / 6) < 0.01);
  CHECK_FAILS(random_integers<ids>(1, 0, many), invalid_argument, "random_integers", "0");
  CHECK_FAILS(random_integers<ids>(1, index_t{1} << 32, many), dtype_mismatch, "does not fit");
}

TEST_CASE("a row's product and sums have the same bits alone as among many") {
  const auto a = random_normal<floats<dim<rows, 3>, dim<depth, 77>>>(1);
  const auto b = random_normal<floats<dim<depth, 77>, dim<columns, 2150>>>(2);
  const auto turned = permute<depth, columns>(contiguous(permute<columns, depth>(b)));
  const auto together = to_vector(select<rows>(matmul(a, b), 1));
  CHECK(allclose(matmul(a, b), to<cpu>(matmul(to<emulated>(a), to<emulated>(b))), {.atol = 1e-4}));
  CHECK(to_vector(select<rows>(matmul(a, turned), 1)) == together);
  CHECK(to_vector(matmul(select<rows>(a, 1), b)) == together);
  CHECK(to_vector(matmul(select<rows>(a, 1), turned)) == together);
  CHECK(to_vector(sum<depth>(b)) == to_vector(to<cpu>(sum<depth>(to<emulated>(b)))));
  CHECK(to_vector(tanh(turned)) == to_vector(tanh(b)));
}
