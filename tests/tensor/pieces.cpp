#include "fixtures.hpp"

namespace {

struct layer;

template <class X>
std::vector<float> listed(const X& x) {
  return to_vector(to<cpu>(cast<float>(x)));
}

using list = std::vector<float>;

}  // namespace

TEMPLATE_TEST_CASE("static slices, pads and top-k keep their sizes", "", all_static<cpu>, dynamic_sizes<emulated>) {
  const auto x = matrix<TestType>({{0, 9, 2, 3}, {7, 5, 6, 4}, {8, 1, 10, 11}});
  using same_rows = typename TestType::template type<float, three_rows>::shape_type;
  const auto has_columns = []<class Dim, class... Rows>(Dim, const auto& y, shape<Rows...>) {
    static_assert(std::same_as<typename std::remove_cvref_t<decltype(y)>::shape_type, shape<Rows..., Dim>>);
    return listed(y);
  };
  CHECK(has_columns(dim<columns, 2>{}, slice<columns, 1, 3>(x), same_rows{}) == list{9, 2, 5, 6, 1, 10});
  CHECK(has_columns(dim<columns, 2>{}, slice<columns, 0, 4, 3>(x), same_rows{}) == list{0, 3, 7, 4, 8, 11});
  CHECK(has_columns(dim<columns, 1>{}, slice<columns, -1>(x), same_rows{}) == list{3, 4, 11});
  CHECK(has_columns(dim<columns, 1>{}, slice<nth<1>, -3, -2>(x), same_rows{}) == list{9, 5, 1});
  CHECK(has_columns(dim<columns, 0>{}, slice<columns, 3, 1>(x), same_rows{}).empty());
  CHECK(listed(slice<columns, 2, -1>(x)) == list{2, 6, 10});

  const auto best = topk<columns, 2>(x);
  CHECK(has_columns(dim<axis::top, 2>{}, best.values, same_rows{}) == list{9, 3, 7, 6, 11, 10});
  CHECK(has_columns(dim<axis::top, 2>{}, gather<columns>(x, best.indices), same_rows{}) == listed(best.values));
  CHECK(has_columns(dim<layer, 1>{}, topk<columns, 1, layer>(x).indices, same_rows{}) == list{1, 0, 3});
  CHECK(listed(pad<columns, 1, 2>(select<rows>(x, 0), -1)) == list{-1, 0, 9, 2, 3, -1, -1});
}

TEST_CASE("a static size is known where it follows from the types, and is checked where it does not") {
  const auto known = arange<floats<four_columns>>();
  const floats<dim<columns>> unknown = known;
  static_assert(is<floats<dim<columns, 3>>, decltype(slice<columns, 1>(known))>);
  static_assert(is<floats<dim<columns>>, decltype(slice<columns, 1>(unknown))>);
  static_assert(is<floats<dim<columns, 7>>, decltype(pad<columns, 1, 2>(known, 0))>);
  static_assert(is<floats<dim<columns>>, decltype(pad<columns, 1, 2>(unknown, 0))>);
  CHECK(listed(slice<nth<0>, 1, 3>(any_floats(known))) == list{1, 2});
  CHECK_FAILS((slice<columns, 0, 5>(unknown)), shape_mismatch, "slice", "size 4, but 5");
  CHECK_FAILS((slice<columns, -5>(unknown)), shape_mismatch, "slice", "size 4, but 5");
  CHECK_FAILS((topk<columns, 5>(unknown)), shape_mismatch, "topk", "size 4, but 5");
  CHECK_FAILS((split<columns, 2, 3>(unknown)), shape_mismatch, "split", "4 and 5");
}

TEMPLATE_TEST_CASE("many tensors are joined, and one is split", "", cpu, emulated) {
  using pair = tensor<shape<dim<rows>, dim<columns, 2>>, float, TestType>;
  const auto a = from_values<pair>({1, 2}, {1, 2});
  const auto b = from_values<pair>({2, 2}, {3, 4, 5, 6});
  const auto wide = cat<columns>(b, slice<columns, 1>(b), b);
  static_assert(is<tensor<shape<dim<rows>, dim<columns, 5>>, float, TestType>, decltype(wide)>);
  CHECK(listed(wide) == list{3, 4, 4, 3, 4, 5, 6, 6, 5, 6});
  CHECK(listed(cat<rows>(std::vector{a, b, a})) == list{1, 2, 3, 4, 5, 6, 1, 2});
  CHECK(listed(cat(std::vector<loose>{a, a}, -1)) == list{1, 2, 1, 2});

  const auto stacked = stack<nth<-1>, layer>(a, a * 10, -a);
  static_assert(is<tensor<shape<dim<rows>, dim<columns, 2>, dim<layer, 3>>, float, TestType>, decltype(stacked)>);
  CHECK(listed(stacked) == list{1, 10, -1, 2, 20, -2});
  CHECK(stack(a).sizes() == extents{1, 1, 2});
  CHECK(listed(stack<nth<1>>(std::vector{b, -b})) == list{3, 4, -3, -4, 5, 6, -5, -6});

  const auto [left, right] = split<columns, 2, 3>(wide);
  static_assert(is<pair, decltype(left)>);
  CHECK(listed(left) == listed(b));
  CHECK(listed(right) == list{4, 3, 4, 6, 5, 6});
  const auto pieces = split<columns>(wide, {4, 0, 1});
  REQUIRE(pieces.size() == 3);
  CHECK(listed(pieces[2]) == list{4, 6});

  CHECK_FAILS(cat<columns>(a, a, b), shape_mismatch, "cat", "1 and 2");
  CHECK_FAILS(cat<columns>(std::vector{a, a, b}), shape_mismatch, "cat", "1 and 2");
  CHECK_FAILS(cat<rows>(std::vector<pair>{}), invalid_argument, "cat", "no tensors");
  CHECK_FAILS(stack(a, b), shape_mismatch, "stack", "1 and 2");
  CHECK_FAILS(stack(std::vector{a, b}), shape_mismatch, "stack", "1 and 2");
  CHECK_FAILS(stack(std::vector<loose>{a, cast<double>(a)}), dtype_mismatch, "stack");
  CHECK_FAILS(split<columns>(wide, {4, 2}), shape_mismatch, "split", "does not fit");
  CHECK_FAILS(split<columns>(wide, {6, -1}), shape_mismatch, "split", "does not fit");
  CHECK_FAILS(split<columns>(wide, {4}), shape_mismatch, "split", "4 of");
}

TEMPLATE_TEST_CASE("fills, triangles and one-hot rows", "", cpu, emulated) {
  const auto x = arange<tensor<shape<dim<rows>, dim<columns, 3>>, float, TestType>>({2, 3}) + 1;
  static_assert(is<std::remove_const_t<decltype(x)>, decltype(zeros_like(x))>);
  static_assert(is<decltype(x > 0), decltype(ones_like<bool>(x))>);
  CHECK(listed(zeros_like(x)) == list(6, 0));
  CHECK(listed(ones_like<bool>(x)) == list(6, 1));
  const loose sevens = full_like(loose(cast<std::int32_t>(x)), 7);
  CHECK((listed(sevens) == list(6, 7) && sevens.dtype() == dtype::int32 && sevens.device() == TestType::id));

  CHECK(listed(tril(x)) == list{1, 0, 0, 4, 5, 0});
  CHECK(listed(tril(x, 1)) == list{1, 2, 0, 4, 5, 6});
  CHECK(listed(tril(x, -1)) == list{0, 0, 0, 4, 0, 0});
  CHECK(listed(tril<columns, rows>(x)) == list{1, 2, 3, 0, 5, 6});
  CHECK(listed(tril(x, std::numeric_limits<index_t>::max())) == listed(x));
  CHECK(listed(tril(x, std::numeric_limits<index_t>::min())) == list(6, 0));
  CHECK(listed(tril<rows, columns>(stack<nth<1>>(x, -x))) == list{1, 0, 0, -1, 0, 0, 4, 5, 0, -4, -5, 0});
  CHECK(tril(slice<columns>(x, {0, 0})).sizes() == extents{2, 0});

  const auto ids = from_values<tensor<shape<dim<rows, 2>>, std::int64_t, TestType>>({2}, {2, 0});
  static_assert(
      is<tensor<shape<dim<rows, 2>, dim<columns, 3>>, bool, TestType>, decltype(one_hot<dim<columns, 3>, bool>(ids))>);
  CHECK(listed(one_hot<dim<columns, 3>, bool>(ids)) == list{0, 0, 1, 1, 0, 0});
  CHECK(listed(one_hot(ids, 4)) == list{0, 0, 1, 0, 1, 0, 0, 0});
  CHECK_FAILS(listed(one_hot(ids, 2)), out_of_range, "one_hot", "2");
  CHECK_FAILS(one_hot(ids, -1), invalid_argument, "one_hot");
}

TEMPLATE_TEST_CASE("scatter_add sums what meets in one place", "", cpu, emulated) {
  using places = tensor<shape<dim<rows>, dim<>>, std::int32_t, TestType>;
  const auto x = ones<tensor<shape<dim<rows>, dim<columns, 3>>, float, TestType>>({2, 3});
  const auto indices = from_values<places>({2, 4}, {0, 2, 0, 0, 1, 1, 2, 0});
  const auto values = arange<tensor<shape<dim<>, dim<>>, float, TestType>>({2, 4});
  CHECK(listed(scatter_add<columns>(x, indices, values)) == list{6, 1, 2, 8, 10, 7});
  CHECK(listed(scatter_add<columns>(x, indices, 1)) == list{4, 1, 2, 2, 3, 2});
  CHECK(listed(scatter_add(transpose(x, 0, 1), transpose(indices, 0, 1), 1, 0)) == list{4, 2, 1, 3, 2, 2});
  CHECK(listed(scatter_add<columns>(select<rows>(x, 0), select<rows>(indices, 0), 2)) == list{7, 1, 3});
  CHECK(listed(x) == list(6, 1));
  CHECK_FAILS(listed(scatter_add<columns>(x, indices + 1, 1)), out_of_range, "scatter_add", "3");
}
