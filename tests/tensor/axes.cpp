#include <algorithm>
#include <numeric>

#include "fixtures.hpp"

namespace {

/// The result of folding each column, or each row, with a plain loop.
reference folded(const reference& a, bool down, double start, double (*fold)(double, double)) {
  reference result = reference::from_shape({a.shape()[down ? 1 : 0]});
  result.fill(start);
  for (std::size_t i = 0; i < a.size(); ++i) {
    double& total = result(down ? i % a.shape()[1] : i / a.shape()[1]);
    total = fold(total, a.data()[i]);
  }
  return result;
}

reference log_softmax_of_rows(const reference& a) {
  const reference totals = folded(a, false, 0, [](double total, double v) { return total + std::exp(v); });
  return tabulate(a.shape()[0], a.shape()[1], [&](auto i, auto j) { return a(i, j) - std::log(totals(i)); });
}

}  // namespace

TEMPLATE_TEST_CASE("reductions", "", EACH_TYPING) {
  const reference a{{1, -2, 5, 5}, {7, 0.5, -3, 2}, {0, 4, 1, 6}};
  const auto x = matrix<TestType>(a);
  const auto plus = [](double p, double q) { return p + q; };
  CHECK(matches(sum<rows>(x), folded(a, true, 0, plus)));
  CHECK(matches(sum(x), reference(26.5)));
  CHECK(matches(mean<columns>(x), folded(a, false, 0, plus) / 4));
  CHECK(matches(max(x, 0), folded(a, true, -99, std::fmax)));
  CHECK(matches(min<nth<-1>>(x), folded(a, false, 99, std::fmin)));
  CHECK(matches(any<columns>(x < 0), {1, 1, 0}));
  CHECK(matches(all<rows>(x > 0), {0, 0, 0, 1}));
  CHECK(matches(argmax<columns>(x), {2, 0, 3}));
  CHECK(matches(argmax(x, 0), {1, 2, 0, 2}));
  CHECK(matches(argmax(x), reference(4.0)));
}

TEMPLATE_TEST_CASE("scans and sorting", "", EACH_TYPING) {
  const reference a{{1, -2, 5, 5}, {7, 0.5, -3, 2}, {0, 4, 1, 6}};
  const auto x = matrix<TestType>(a);
  CHECK(matches(cumsum<rows>(x), {{1, -2, 5, 5}, {8, -1.5, 2, 7}, {8, 2.5, 3, 13}}));
  CHECK(matches(log_softmax<columns>(x), log_softmax_of_rows(a)));
  CHECK(matches(transpose(softmax<rows>(x), 0, 1), xt::exp(log_softmax_of_rows(xt::transpose(a)))));

  const auto [ascending, positions] = sort<columns>(x);
  CHECK(matches(ascending, {{-2, 1, 5, 5}, {-3, 0.5, 2, 7}, {0, 1, 4, 6}}));
  CHECK(matches(positions, {{1, 0, 2, 3}, {2, 1, 3, 0}, {0, 2, 1, 3}}));
  CHECK(matches(sort(x, order::descending, 1).indices, {{2, 3, 0, 1}, {0, 3, 1, 2}, {3, 1, 2, 0}}));
  const auto best = topk<rows>(x, 2);
  CHECK(matches(best.values, {{7, 4, 5, 6}, {1, 0.5, 1, 5}}));
  CHECK(matches(best.indices, {{1, 2, 0, 2}, {0, 1, 2, 0}}));
}

TEMPLATE_TEST_CASE("rows of every length, with masked and huge scores", "", cpu, emulated) {
  using X = tensor<any_shape, float, TestType>;
  for (const std::size_t length : {1, 7, 16, 63, 256, 257, 1031, 5000}) {
    reference a = random_values({2, length}, static_cast<unsigned>(length), -30, 30);
    for (std::size_t j = 1; j < length; j += 3) a(1, j) = -HUGE_VAL;
    const auto best = [&](std::size_t row) {
      return static_cast<double>(std::max_element(&a(row, 0), &a(row, 0) + length) - &a(row, 0));
    };
    const X x = tensor_of<X>(a);
    CHECK(matches(argmax(x, 1), {best(0), best(1)}));
    CHECK(matches(log_softmax(x, 1), log_softmax_of_rows(a), 2e-6));
    CHECK(matches(softmax(x + 1000, 1), xt::exp(log_softmax_of_rows(a)), 1e-4));
    a(0, length / 2) = NAN;
    CHECK(values_of(argmax(tensor_of<X>(a), 1))(0) == static_cast<double>(length / 2));  // NOLINT(*-integer-division)
  }
}

TEST_CASE("other dtypes, NaN, and empty or missing axes") {
  const loose x = from_values<any_floats>({4}, {2, 1, 3, 1});
  for (const dtype type : {dtype::uint8, dtype::int64, dtype::bf16, dtype::f64}) {
    CHECK(matches(sum(cast(x, type)), reference(7.0)));
    CHECK(matches(argmax(cast(x, type)), reference(2.0)));
  }
  CHECK(matches(softmax(zeros<tensor<any_shape, f16, cpu>>({2}), 0), {0.5, 0.5}));
  const auto with_nan = from_values<any_floats>({3}, {1, NAN, 0});
  CHECK(matches(sort<nth<0>>(with_nan).values, {0, 1, NAN}));
  CHECK(std::isnan(max(with_nan)()));

  const auto empty = zeros<any_floats>({2, 0});
  CHECK(matches(sum(empty, 1), {0, 0}));
  CHECK(softmax(empty, 1).sizes() == extents{2, 0});
  CHECK_FAILS(argmax(empty, 1), shape_mismatch, "argmax", "no elements");
  CHECK_FAILS(sum(empty, 2), shape_mismatch, "sum", "[2, 0]", "axis 2");
  CHECK_FAILS(softmax<nth<-3>>(empty), shape_mismatch, "softmax", "[2, 0]", "axis -3");
  CHECK_FAILS(topk(empty, 3, 0), out_of_range, "topk", "3", "size 2");
}
