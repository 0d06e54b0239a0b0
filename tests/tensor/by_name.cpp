#include "fixtures.hpp"

namespace {

struct inner;
struct outer;

using two_deep = dim<depth, 2>;

}  // namespace

TEMPLATE_TEST_CASE("axes are split, merged and permuted by name", "", all_static<cpu>, dynamic_sizes<emulated>) {
  const reference values = random_values({2, 3, 4}, 1);
  const auto x = typed<TestType, float, two_deep, three_rows, four_columns>(values);

  const auto turned = permute<columns, depth, rows>(x);
  CHECK(matches(turned, tabulate(4, 2, 3, [&](auto c, auto d, auto r) { return values(d, r, c); })));
  CHECK(matches(permute<nth<-1>, depth, nth<1>>(x), values_of(turned)));

  const auto halves = split_axis<columns, dim<outer, 2>, dim<inner>>(select<depth>(turned, 1));
  CHECK(matches(halves, tabulate(2, 2, 3, [&](auto o, auto i, auto r) { return values(1, r, 2 * o + i); })));
  CHECK(split_axis<columns, dim<outer>, dim<inner>>(x, {dynamic, 4}).sizes() == extents{2, 3, 1, 4});

  CHECK(matches(merge_axes<inner, depth, columns>(x),
                tabulate(3, 8, [&](auto r, auto i) { return values(i / 4, r, i % 4); })));
  CHECK(matches(merge_axes<inner, rows, depth>(x),
                tabulate(6, 4, [&](auto i, auto c) { return values(i % 2, i / 2, c); })));
  CHECK(matches(merge_axes<columns, outer, inner>(split_axis<columns, dim<outer, 2>, dim<inner>>(x)), values));
}

TEST_CASE("operations by name keep what the types know, and copy only if they must") {
  const auto x = arange<floats<two_deep, dim<rows>, four_columns>>({2, 3, 4});
  const auto split = split_axis<columns, dim<outer>, dim<inner, 2>>(x);
  static_assert(is<floats<two_deep, dim<rows>, dim<outer, 2>, dim<inner, 2>>, decltype(split)>);
  static_assert(is<floats<dim<rows>, dim<inner, 8>>, decltype(merge_axes<inner, depth, columns>(x))>);
  static_assert(is<floats<dim<inner>, four_columns>, decltype(merge_axes<inner, depth, rows>(x))>);
  static_assert(is<floats<four_columns, two_deep, dim<rows>>, decltype(permute<columns, depth, rows>(x))>);
  CHECK(split.data() == x.data());
  CHECK(merge_axes<inner, depth, rows>(x).data() == x.data());

  const auto edited = update(zeros<floats<four_columns>>(), [](auto out) {
    assign(select<nth<0>>(permute<inner, outer>(split_axis<columns, dim<outer, 2>, dim<inner>>(out)), 1), 7);
  });
  CHECK(to_vector(edited) == std::vector<float>{0, 7, 0, 7});

  CHECK_FAILS((split_axis<rows, dim<outer, 2>, dim<inner>>(x)), shape_mismatch, "split_axis", "[2, 3, 4]");
  CHECK_FAILS((split_axis<rows, dim<outer>, dim<inner>>(x, {dynamic, dynamic})), shape_mismatch, "cannot be inferred");
  CHECK_FAILS((split_axis<rows, dim<outer>, dim<inner>>(x, {-3, 1})), invalid_argument, "negative");
  CHECK_FAILS((permute<nth<1>, nth<0>>(any_floats(x))), shape_mismatch, "permute", "number of dimensions");
  CHECK_FAILS((merge_axes<inner, nth<2>, nth<-1>>(any_floats(x))), shape_mismatch, "merge_axes", "twice");
}

TEMPLATE_TEST_CASE("broadcast_like aligns by name", "", all_static<cpu>, dynamic_sizes<emulated>) {
  const reference values = random_values({4, 2}, 2);
  const auto x = typed<TestType, float, four_columns, two_deep>(values);
  const auto like = typed<TestType, std::int32_t, two_deep, three_rows, four_columns>(random_values({2, 3, 4}, 3));
  static_assert(is<decltype(cast<float>(like)), decltype(broadcast_like(x, like))>);
  CHECK(matches(broadcast_like(x, like), tabulate(2, 3, 4, [&](auto d, auto, auto c) { return values(c, d); })));
  CHECK(matches(broadcast_like(slice<depth>(x, {1}), like),
                tabulate(2, 3, 4, [&](auto, auto, auto c) { return values(c, 1); })));
  CHECK_FAILS(broadcast_like(slice<columns>(x, {1}), like), shape_mismatch, "broadcast_like", "3 and 4");
}

TEMPLATE_TEST_CASE("contract is einsum", "", all_static<cpu>, dynamic_sizes<emulated>) {
  const reference left = random_values({3, 2, 4}, 4);
  const reference right = random_values({4, 5, 2}, 5);
  const auto a = typed<TestType, float, three_rows, two_deep, four_columns>(left);
  const auto b = typed<TestType, float, four_columns, dim<outer, 5>, two_deep>(right);
  const reference batched = tabulate(2, 3, 5, [&](auto d, auto r, auto o) {
    double total = 0;
    for (int c = 0; c < 4; ++c) total += left(r, d, c) * right(c, o, d);
    return total;
  });

  static_assert(is<typename TestType::template type<float, two_deep, three_rows, dim<outer, 5>>,
                   decltype(contract<columns>(a, b))>);
  CHECK(matches(contract<columns>(a, b), batched));
  CHECK(matches(contract<columns, depth>(a, b),
                tabulate(3, 5, [&](auto r, auto o) { return batched(0, r, o) + batched(1, r, o); })));
  CHECK(matches(contract<columns>(select<depth>(a, 1), select<depth>(b, 1)),
                tabulate(3, 5, [&](auto r, auto o) { return batched(1, r, o); })));
  CHECK(matches(contract<>(select<columns>(a, 0), select<columns>(b, 0)),
                tabulate(2, 3, 5, [&](auto d, auto r, auto o) { return left(r, d, 0) * right(0, o, d); })));
  CHECK(matches(contract<rows, depth, columns>(a, a), values_of(sum(a * a))));
  CHECK(matches(select<depth>(contract<columns>(slice<depth>(a, {1}), b), 1),
                values_of(select<depth>(contract<columns>(a, b), 1))));
  CHECK(matches(contract<columns>(slice<columns>(a, {0, 0}), slice<columns>(b, {0, 0})), batched * 0));
  CHECK_FAILS(contract<columns>(slice<columns>(a, {3}), b), shape_mismatch, "contract", "1 and 4");
}
