#include <array>
#include <memory>
#include <sstream>

#include "fixtures.hpp"

TEMPLATE_TEST_CASE("creation", "", EACH_TYPING) {
  using X = typename TestType::template type<float, three_rows, four_columns>;
  CHECK(matches(zeros<X>({3, 4}), tabulate(3, 4, [](auto, auto) { return 0; })));
  CHECK(matches(ones<X>({3, 4}), tabulate(3, 4, [](auto, auto) { return 1; })));
  CHECK(matches(full<X>({3, 4}, 2.5), tabulate(3, 4, [](auto, auto) { return 2.5; })));
  CHECK(matches(arange<X>({3, 4}), tabulate(3, 4, [](auto i, auto j) { return 4 * i + j; })));
  CHECK_FAILS(zeros<X>({12}), shape_mismatch, "[12]");
  CHECK_FAILS(from_values<X>({3, 4}, {1, 2}), shape_mismatch, "12", "2 are given");
}

TEST_CASE("sizes come from the type where it knows them") {
  CHECK(zeros<floats<dim<rows>, four_columns>>({2, dynamic}).sizes() == extents{2, 4});
  CHECK(floats<dim<rows>, four_columns>().sizes() == extents{0, 4});
  CHECK(zeros<floats<>>()() == 0);
  CHECK_FAILS(zeros<floats<dim<rows>>>(), invalid_argument, "[?]");
  CHECK_FAILS(zeros<any_floats>({-3}), invalid_argument, "-3");
  CHECK_FAILS(zeros<any_floats>({1LL << 40, 1LL << 40}), limit_exceeded, "too large");
  CHECK_FAILS((full<tensor<any_shape, std::uint8_t, cpu>>({1}, 256)), dtype_mismatch, "256", "uint8");
}

TEST_CASE("borrowed memory is shared, kept alive by its owner, and never written") {
  auto memory = std::make_shared<std::array<float, 6>>(std::array<float, 6>{0, 1, 2, 3, 4, 5});
  const std::weak_ptr<void> watch = memory;
  const float* data = memory->data();
  {
    auto x = borrow<any_floats>(data, {3, 2}, {.strides = {1, 3}, .owner = std::move(memory)});
    CHECK(x.data() == data);
    CHECK(matches(x, {{0, 3}, {1, 4}, {2, 5}}));
    CHECK(update(borrow<any_floats>(data, {6}), [](auto out) { out(1) = 9; })(1) == 9);
    CHECK(data[1] == 1);
    CHECK_FALSE(watch.expired());
  }
  CHECK(watch.expired());
  CHECK_FAILS(borrow<any_floats>(nullptr, {1}), invalid_argument, "null");
}

TEMPLATE_TEST_CASE("update writes through a reference and changes no other tensor", "", EACH_TYPING) {
  const reference values = random_values({3, 4}, 1);
  const auto x = matrix<TestType>(values);
  const auto updated = update(x, [&](auto out) {
    assign(select<rows>(out, 0), 7);
    assign(slice<rows>(out, {1}), select<rows>(x, 0));
  });
  CHECK(matches(updated, tabulate(3, 4, [&](auto i, auto j) { return i == 0 ? 7 : values(0, j); })));
  CHECK(matches(x, values));
}

TEST_CASE("update works in place on a tensor that is moved in") {
  auto x = zeros<any_floats>({4});
  const float* data = x.data();
  const auto y = update(std::move(x), [](auto out) { out(-1) = 1; });
  CHECK(y.data() == data);
  CHECK(to_vector(y) == std::vector<float>{0, 0, 0, 1});
  CHECK_FAILS(y(4), out_of_range, "4");
  CHECK_FAILS(y(0, 0), shape_mismatch, "[0, 0]", "[4]");
}

TEST_CASE("printing") {
  std::ostringstream out;
  out << to<emulated>(arange<any_floats>({2, 2}) / 2);
  CHECK(out.str() == "[[0, 0.5],\n [1, 1.5]] float[2, 2] on emulated");
  CHECK(to_string(arange<tensor<any_shape, std::int64_t, cpu>>({2000})) ==
        "[0, 1, 2, ..., 1997, 1998, 1999] int64[2000] on cpu");
  CHECK(to_string(ones<tensor<shape<>, bool, cpu>>()) == "true bool[] on cpu");
}
