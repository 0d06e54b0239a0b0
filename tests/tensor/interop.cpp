#include "fixtures.hpp"
#include "support/files.hpp"

TEST_CASE("xtensor sees a tensor's own memory, through its strides") {
  const auto x = arange<any_floats>({2, 3});
  const auto view = as_xtensor(transpose(x, 0, 1));
  CHECK(view.data() == x.data());
  CHECK((view == xt::xarray<float>{{0, 3}, {1, 4}, {2, 5}}));
  CHECK((as_xtensor(slice(x, {1, 2}, 1)) + as_xtensor(x + 0) == xt::xarray<float>{{1, 2, 3}, {7, 8, 9}}));
  CHECK(matches(update(x, [](auto out) { as_xtensor(out).fill(2); }), {{2, 2, 2}, {2, 2, 2}}));
}

TEST_CASE("a tensor sees xtensor's own memory") {
  xt::xarray<float, xt::layout_type::column_major> values{{1, 2, 3}, {4, 5, 6}};
  const auto x = from_xtensor<shape<dim<rows>, dim<columns, 3>>>(values);
  CHECK(x.data() == values.data());
  CHECK(matches(x, {{1, 2, 3}, {4, 5, 6}}));
  CHECK(matches(from_xtensor(xt::xarray<double>{{7, 8}}), {{7, 8}}));
  CHECK_FAILS(from_xtensor<shape<dim<>>>(values), shape_mismatch, "[2, 3]");
}

TEST_CASE("npy files") {
  const support::scratch_folder folder;
  const auto path = folder.path() / "x.npy";
  save_npy(path, transpose(arange<any_floats>({2, 2}), 0, 1));
  CHECK(matches(load_npy<any_floats>(path), {{0, 2}, {1, 3}}));
  CHECK_FAILS(load_npy<floats<dim<>>>(path), shape_mismatch, "x.npy", "[2, 2]");
  CHECK_FAILS((load_npy<tensor<any_shape, double, cpu>>(path)), bad_format, "x.npy");
  CHECK_FAILS(load_npy<any_floats>(folder.path() / "none.npy"), not_found, "none.npy");
}
