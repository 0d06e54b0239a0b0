#include <cstdlib>

#include <gradus/runtime/memory_pool.hpp>

#include "fixtures.hpp"

namespace {

/// For a memory checker, from which the pool would hide small overruns.
[[maybe_unused]] const bool is_without_pool = detail::memory_pool::bypassed_on_gpus =
    std::getenv("GRADUS_TEST_WITHOUT_POOL") != nullptr;

using loose = tensor<any_shape, any_dtype, any_device>;
using operation = std::function<loose(const loose& x, const loose& indices)>;

std::vector<double> values_of(const loose& x) {
  return to_vector(checked<tensor<any_shape, double, cpu>>(to<cpu>(cast<double>(x))));
}

/// Rows that are longer than a GPU's largest block, of small whole numbers, with many ties.
void compare(const char* name, const operation& apply, std::initializer_list<dtype> types) {
  const loose numbers = floor(from_values<tensor<any_shape, float, cpu>>({3, 2, 601}, noise(3606, 1, 4)) + 4) - 3;
  const loose indices = expand(arange<tensor<any_shape, std::int32_t, cpu>>({100}) * -6 + 600, {3, 2, 100});
  for (const dtype type : types) {
    CAPTURE(name, to_string(type));
    const loose x = cast(numbers, type);
    const auto on = [&](device_id device) { return values_of(apply(to(x, device), to(indices, device))); };
    CHECK(close(on(gpu<0>::id), on(emulated::id), type == dtype::f16 || type == dtype::bf16 ? 0.01 : 1e-5));
  }
}

}  // namespace

// tests/tensor holds `emulated` to an independent reference. With unknown dtypes, these calls ask for every kernel.
TEST_CASE("tensor operations on a GPU agree with emulated, for every dtype", "[gpu][blocks]") {
  using enum dtype;
  const auto every = {boolean, int8, uint8, int32, int64, f16, bf16, f32, f64};
  const auto numbers = {int8, uint8, int32, int64, f16, bf16, f32, f64};
  const auto floats = {f16, bf16, f32, f64};
#define COMPARE(expression, types)                                                                                \
  compare(                                                                                                        \
      #expression,                                                                                                \
      []([[maybe_unused]] const loose& x, [[maybe_unused]] const loose& indices) -> loose { return expression; }, \
      types)
  COMPARE(sum(x, 2), numbers);
  COMPARE(max(x, 0) + min(x, 0), numbers);
  COMPARE(any(x, 1) != all(x, 1), {boolean});
  COMPARE(argmax(x, 2), every);
  COMPARE(argmin(x, 2), every);
  COMPARE(sum(x, 0, 1), numbers);
  COMPARE(var(x, 2) + logsumexp(x, 2), floats);
  COMPARE(tril(clamp(x, 1, 3), 1), numbers);
  COMPARE(log1p(softplus(x)), floats);
  COMPARE(scatter_add(x, indices / 50, slice(x, {0, 100}, 2), 2), numbers);
  COMPARE(one_hot(indices, 601), {f32});
  COMPARE(cumsum(x, 2), numbers);
  COMPARE(softmax(x, 2) + log_softmax(x, 2), floats);
  COMPARE(topk(x, 400, 2).indices, every);
  COMPARE(gather(x, indices, 2), every);
  COMPARE(scatter(x, cast<std::int64_t>(indices), slice(x, {0, 100}, 2), 2), every);
  COMPARE(matmul(x, transpose(x, 1, 2)), numbers);
  COMPARE(matmul(slice(x, {0, 2}, 2), slice(x, {5, 40}, 2)), numbers);
  COMPARE(matmul(slice(x, {0, 2}, 2), slice(select(x, 0, 0), {5, 40, 2}, 1)), numbers);
  COMPARE(matmul(unsqueeze(x, 1), transpose(x, 1, 2)), floats);
#undef COMPARE
  CHECK(host(arange<per_batch<float, gpu<0>>>({3})) == std::vector<float>{0, 1, 2});
  CHECK(close(host(random_normal<per_batch<float, gpu<0>>>(1, {99})), host(random_normal<per_batch<float>>(1, {99})),
              1e-5));
  CHECK(host(random_integers<per_batch<int, gpu<0>>>(1, 9, {99})) == host(random_integers<per_batch<int>>(1, 9, {99})));
}

TEMPLATE_TEST_CASE("filters and selectors agree with cpu on a large vocabulary", "[gpu][blocks]", emulated, gpu<0>) {
  constexpr index_t size = 9001;
  std::vector<float> values = noise(3 * size, 2, 8);
  for (index_t i = 0; i < size; ++i) {
    values[size + i] = std::floor(values[size + i]);
    if (i % 3 == 0) values[2 * size + i] = -INFINITY;
  }
  const auto model = load<cpu>("llama");
  const std::string options =
      GENERATE("top_k=50", "top_k=0,top_p=0.7", "top_k=700,top_p=0.5,temperature=0.6", "top_k=0,min_p=0.1",
               "top_k=0,typical_p=0.4", "top_k=0,eta_cutoff=0.01", "top_k=0,epsilon_cutoff=0.001", "temperature=1e-20");
  const generation_options resolved =
      detail::resolve_options(detail::model_adaptor(model), parse_options("do_sample," + options));
  const auto on = [&]<class Device>(Device) {
    const sequences<Device> rows(some_prompts);
    const scores<Device> left =
        detail::processors_from<Device>(resolved)(rows, from_values<score_matrix<Device>>({3, size}, values));
    return std::tuple{host(left.dense()), host(sample{5}(rows, left)), host(greedy{}(rows, left))};
  };
  CAPTURE(options);
  CHECK((on(TestType{}) == on(cpu{})));
}

TEST_CASE("what a GPU cannot do has its own message, and leaves it working", "[gpu]") {
  using floats = per_batch<float, gpu<0>>;
  CHECK_FAILS((zeros<per_batch<float, gpu<99>>>({1})), device_unavailable, "gpu<99>", "no such device");
  CHECK_FAILS(zeros<floats>({index_t{1} << 42}), limit_exceeded, "gpu<0>", "out of memory");
  CHECK_FAILS(run(load<gpu<0>>("llama"), "", {{5, 67}}), out_of_range, "embedding", "67");
  CHECK_FAILS(host(detail::best_of<gpu<0>>(full<score_matrix<gpu<0>>>({1, 4}, NAN))), invalid_scores, "greedy", "NaN");
  CHECK(host(ones<floats>({2}) * 3) == std::vector<float>{3, 3});
}

TEST_CASE("the back end has every kernel that this program can launch", "[registry]") {
  CHECK(detail::wanted_gpu_kernels().size() > 100);
  for (const detail::wanted_kernel& each : detail::wanted_gpu_kernels()) {
    CAPTURE(each.name);
    CHECK(*each.supplied != nullptr);
  }
}

// For the real back end, with any GPU hidden.
TEST_CASE("a program that is started without a GPU says so", "[.no-gpu]") {
  const bool has_driver = std::filesystem::exists("/proc/driver/nvidia");
  const char* reason = has_driver ? "no such device" : "there is no NVIDIA driver";
  CHECK_FAILS(load<gpu<0>>("llama"), device_unavailable, "gpu<0>", reason);
  CHECK_FAILS(sequences<gpu<0>>{{1}}, device_unavailable, "gpu<0>", reason);
  CHECK(run(load<cpu>("llama"), "max_new_tokens=2,ignore_eos_token").statistics.tokens_out == 6);
}
