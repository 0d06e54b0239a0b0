#include "fixtures.hpp"

TEMPLATE_TEST_CASE("views", "", EACH_TYPING) {
  const reference v = random_values({3, 4}, 2);
  const auto x = matrix<TestType>(v);
  const reference flipped = tabulate(4, 3, [&](auto i, auto j) { return v(j, i); });

  CHECK(size_of<columns>(x) == 4);
  CHECK(matches(select<rows>(x, -1), {v(2, 0), v(2, 1), v(2, 2), v(2, 3)}));
  CHECK(matches(select(x, 1, 1), {v(0, 1), v(1, 1), v(2, 1)}));
  CHECK(matches(slice<columns>(x, {1, 99, 2}), tabulate(3, 2, [&](auto i, auto j) { return v(i, 1 + 2 * j); })));
  CHECK(matches(slice<nth<0>>(x, {-2}), tabulate(2, 4, [&](auto i, auto j) { return v(1 + i, j); })));
  CHECK(slice<rows>(x, {2, 1}).sizes() == extents{0, 4});
  CHECK(matches(transpose<rows, columns>(x), flipped));
  CHECK(matches(contiguous(transpose(x, -1, 0)), flipped));
  CHECK(matches(squeeze<depth>(unsqueeze<nth<1>, depth>(x)), v));
  CHECK(unsqueeze(x, -1).sizes() == extents{3, 4, 1});
  CHECK(size_of<depth>(rename<rows, depth>(x)) == 3);
  CHECK(matches(expand<shape<dim<>, four_columns>>(select<rows>(x, 1), {2, 4}),
                tabulate(2, 4, [&](auto, auto j) { return v(1, j); })));
  CHECK(matches(reshape<shape<dim<>, dim<depth, 6>>>(x),
                tabulate(2, 6, [&](auto i, auto j) { return v.data()[6 * i + j]; })));
  CHECK(matches(reshape(transpose(x, 0, 1), {2, -1}),
                tabulate(2, 6, [&](auto i, auto j) { return flipped.data()[6 * i + j]; })));
}

TEMPLATE_TEST_CASE("cat and pad", "", EACH_TYPING) {
  const reference a = random_values({3, 4}, 3);
  const reference b = random_values({2, 4}, 4);
  const auto x = matrix<TestType>(a);
  CHECK(matches(cat<rows>(x, typed<TestType, float, dim<rows, 2>, four_columns>(b)),
                xt::concatenate(xt::xtuple(a, b), 0)));
  CHECK(matches(cat(x, x, -1), xt::concatenate(xt::xtuple(a, a), 1)));
  CHECK(matches(pad<columns>(x, {1, 2}, -1),
                tabulate(3, 7, [&](auto i, auto j) { return j >= 1 && j < 5 ? a(i, j - 1) : -1; })));
}

TEST_CASE("reshape keeps the order of any view, and shares storage when strides allow") {
  std::mt19937 engine(5);
  const auto whole = arange<any_floats>({4, 6, 8});
  for (int trial = 0; trial < 300; ++trial) {
    any_floats x = slice(whole, {0, 2 << engine() % 3, 1 + index_t{engine() % 4 == 0}}, static_cast<int>(engine() % 3));
    x = transpose(x, static_cast<int>(engine() % 3), static_cast<int>(engine() % 3));
    extents sizes{dynamic};
    for (index_t rest = x.element_count(); sizes.rank() < 5;) {
      const index_t size = 1 + static_cast<index_t>(engine() % 6);
      sizes.insert(static_cast<int>(engine() % sizes.rank()), rest % size == 0 ? size : 1);
      if (rest % size == 0) rest /= size;
    }
    REQUIRE(to_vector(reshape(x, sizes)) == to_vector(x));
  }
  CHECK(reshape(slice(whole, {0, 4}, 2), {24, 2, 2}).data() == whole.data());
}

TEST_CASE("views with the wrong dynamic sizes throw, and give the shapes") {
  const auto x = zeros<any_floats>({3, 4});
  CHECK_FAILS(squeeze(x, 0), shape_mismatch, "squeeze", "[3, 4]", "size 3");
  CHECK_FAILS(select(x, 3, 0), out_of_range, "select", "3");
  CHECK_FAILS(select<nth<2>>(x, 0), shape_mismatch, "[3, 4]", "axis 2");
  CHECK_FAILS(slice(x, {0, 1, 0}, 0), invalid_argument, "step");
  CHECK_FAILS(transpose(x, 0, -3), shape_mismatch, "[3, 4]", "axis -3");
  CHECK_FAILS(reshape(x, {5, -1}), shape_mismatch, "[3, 4]", "[5, ?]");
  CHECK_FAILS(reshape(x, {-1, -1}), shape_mismatch, "cannot be inferred");
  CHECK_FAILS(expand(x, {6, 4}), shape_mismatch, "[3, 4]", "[6, 4]");
  CHECK_FAILS(cat(x, zeros<any_floats>({3, 5}), 0), shape_mismatch, "cat", "[3, 4]", "[3, 5]");
  CHECK_FAILS(cat(x, zeros<any_floats>({4}), 0), shape_mismatch, "[3, 4]", "[4]");
  CHECK_FAILS(pad(x, {-1, 0}, 0, 0), invalid_argument, "-1");
  CHECK_FAILS(update(x, [](auto out) { assign(out, zeros<any_floats>({3})); }), shape_mismatch, "[3]", "[3, 4]");
  CHECK_FAILS(unsqueeze(zeros<any_floats>({1, 1, 1, 1, 1, 1, 1, 1}), 0), limit_exceeded, "8 axes");
}
