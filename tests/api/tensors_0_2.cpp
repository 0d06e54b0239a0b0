#include <cmath>

#include <gradus/interop/thrust.hpp>
#include <gradus/tensor.hpp>

#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include "support/catch.hpp"

namespace tensors_0_2 {

using namespace gradus;
using axis::batch, axis::embed, axis::head, axis::head_dim;
using matrix = tensor<shape<dim<batch, 2>, dim<embed, 4>>, float, cpu>;
using list = std::vector<float>;

static_assert(axis_splittable<matrix, embed, dim<head, 2>, dim<head_dim>> &&
              !axis_splittable<matrix, embed, dim<head, 3>, dim<>>);
static_assert(axes_mergeable<matrix, embed, batch> && !axes_mergeable<matrix, embed, embed>);
static_assert(axes_permutable<matrix, embed, batch> && !axes_permutable<matrix, embed>);
static_assert(contractible<matrix, matrix, embed> && !contractible<matrix, matrix, head>);
static_assert(broadcastable_like<matrix, matrix> && !broadcastable_like<matrix, tensor<shape<dim<batch>>, float, cpu>>);

TEST_CASE("operations by name, and with known sizes") {
  const auto x = arange<matrix>();
  const auto heads = split_axis<embed, dim<head, 2>, dim<head_dim>>(x);
  CHECK(split_axis<embed, dim<head>, dim<head_dim>>(x, {2, dynamic}).sizes() == heads.sizes());
  CHECK(to_vector(merge_axes<embed, head, head_dim>(permute<head, batch, head_dim>(heads))) == to_vector(x));
  CHECK(to_vector(contract<embed>(x, x)) == list{14, 126});
  CHECK(min<batch, embed>(x - broadcast_like(max<embed>(x), x))() == -3);

  const ranking<shape<dim<batch, 2>, dim<axis::top, 1>>, float, cpu> best = topk<embed, 1>(x);
  CHECK(to_vector(best.values) == to_vector(topk<embed, 1, head>(x).values));
  CHECK(to_vector(pad<embed, 1, 0>(slice<embed, 1, 4, 3>(x), 9)) == list{9, 1, 9, 5});
}

TEST_CASE("pieces, masks, statistics and random tensors") {
  const auto x = arange<matrix>();
  const auto [a, b, c] = split<embed, 1, 1, 2>(x);
  CHECK(allclose(cat<embed>(a, b, c), cat<embed>(split<embed>(x, {3, 1})), tolerance_options{.rtol = 0, .atol = 0}));
  CHECK(allclose(stack<nth<1>, head>(a, b), stack<nth<1>, head>(std::vector{a, b})));
  CHECK(to_vector(zeros_like(a) + ones_like(a) + full_like<float>(a, 2)) == list{3, 3});
  CHECK(sum(tril<batch, embed>(x, 1))() == 16);

  const auto least = argmin<embed>(-x);
  CHECK(allclose(one_hot<dim<embed, 4>>(least), scatter_add<embed>(zeros_like(x), unsqueeze<nth<1>>(least), 1)));
  CHECK(one_hot<dim<>, bool>(least, 5)(1, 3));
  CHECK(var<embed>(x, variance_options{.correction = 0})(0) == 1.25F);
  CHECK(var<embed>(c)(0) == 0.5F);
  CHECK(allclose(softplus(x), logsumexp<head>(stack<nth<0>, head>(x, zeros_like(x)))));
  CHECK(allclose(log1p(x), log(x + 1)));

  // From the definitions of SplitMix64 and of Box and Muller's transform, in Python.
  using pair = tensor<shape<dim<batch, 2>>, float, cpu>;
  CHECK(to_vector(random_uniform<pair>(7)) == list{0.609394491F, 0.409179509F});
  CHECK(allclose(random_normal<pair>(7, {2}), from_values<pair>({2}, {-0.06973609F, 0.9377636F})));
  CHECK(to_vector(random_integers<tensor<any_shape, std::int32_t, cpu>>(7, 1000, {2})) == std::vector{704, 342});
}

TEST_CASE("axes that are chosen at run time") {
  const auto x = arange<matrix>();
  const auto parts = split(x, {3, 1}, 1);
  CHECK((to_vector(parts[1]) == list{3, 7} && to_vector(cat(std::vector{parts[1], parts[1]}, 1)) == list{3, 3, 7, 7}));
  CHECK((to_vector(var(x, 0)) == list{8, 8, 8, 8} && sum(x, 0, 1)() == 28 && argmin(-x, 1)(0) == 3));
  CHECK(logsumexp(x * 0, 1)(0) == Approx(std::log(4)));
  const auto places = ones<tensor<shape<dim<batch, 2>, dim<embed, 4>>, std::int32_t, cpu>>();
  CHECK(to_vector(scatter_add(zeros_like(x), places, x, 1)) == list{0, 6, 0, 0, 0, 22, 0, 0});
}

TEST_CASE("Thrust's ranges and vectors") {
  thrust::device_vector<float> values(8, 2);
  const auto range = as_thrust(from_thrust<matrix>(values) + from_thrust<matrix>(values.data()));
  CHECK(thrust::reduce(range.policy(), range.begin(), range.end()) == 4.0F * static_cast<float>(range.size()));

  values[2] = 5;
  using any_list = tensor<shape<dim<>>, float, cpu>;
  CHECK(to_vector(from_thrust<any_list>(values.data(), {2}, {.strides = {2}})) == list{2, 5});
  CHECK(from_thrust<tensor<any_shape, float, cpu>>(values, {4, dynamic}).sizes() == extents{4, 2});
  const matrix written = update(zeros<matrix>(), [](auto target) {
    const auto elements = as_thrust(target);
    const typename decltype(elements)::iterator first = elements.begin();
    first[5] = 1;
  });
  CHECK((written(1, 1) == 1 && sum(written)() == 1));
}

}  // namespace tensors_0_2
