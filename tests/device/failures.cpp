// What the back end makes of CUDA's errors, and that the mock finds what it is there to find.

#include <thread>

#include <cublas_v2.h>

#include "mock/mock.hpp"
#include "serving.hpp"

namespace {

using floats = per_batch<float, gpu<0>>;

void check_still_works() { CHECK(host(ones<floats>({2}) * 3) == std::vector<float>{3, 3}); }

/// The GPU has this much left while it lives.
struct scarce_memory {
  explicit scarce_memory(std::size_t bytes) : before(detail::free_memory(gpu<0>::id)) { mock::set_free_memory(bytes); }
  scarce_memory(const scarce_memory&) = delete;
  scarce_memory& operator=(const scarce_memory&) = delete;
  ~scarce_memory() { mock::set_free_memory(static_cast<std::size_t>(before)); }

  index_t before;
};

}  // namespace

TEST_CASE("each way in which a GPU fails to open has its message, and leaves nothing behind") {
  const auto open = [] { detail::queue_of(gpu<1>::id); };
  const std::size_t handles = mock::open_handles();
  const std::size_t bytes = mock::allocated_bytes();
  mock::inject("cudaGetDeviceCount", cudaErrorInsufficientDriver);
  CHECK_FAILS(open(), device_unavailable, "gpu<1>", "no NVIDIA driver, or it is too old for CUDA 13");
  mock::inject("cudaGetDeviceCount", cudaErrorNoDevice);
  CHECK_FAILS(open(), device_unavailable, "sees no GPU");
  for (const char* call :
       {"cudaSetDevice", "cudaStreamCreateWithFlags", "cudaMallocHost", "cudaMalloc", "cudaMemsetAsync"}) {
    mock::inject(call, cudaErrorMemoryAllocation);
    CHECK_FAILS(open(), limit_exceeded, "out of memory", call);
  }
  for (const char* call :
       {"cublasCreate", "cublasSetStream", "cublasSetMathMode", "cublasGemmEx", "cublasSetWorkspace"}) {
    mock::inject(call, CUBLAS_STATUS_NOT_SUPPORTED);
    CHECK_FAILS(open(), device_unavailable, call, "CUBLAS_STATUS_NOT_SUPPORTED");
  }
  CHECK(mock::open_handles() == handles);
  CHECK(mock::allocated_bytes() == bytes);
  CHECK(cudaGetLastError() == cudaSuccess);

  // Two GPUs take turns on one thread.
  using loose = tensor<any_shape, float, any_device>;
  const loose second = to(loose(ones<floats>({2}) * 2), gpu<1>::id) * 4;
  check_still_works();
  CHECK(to_vector(to<cpu>(second)) == std::vector<float>{8, 8});
}

TEST_CASE("an error at any call of a generation fails that alone") {
  const auto model = load<gpu<0>>("llama");
  const std::string options = "max_new_tokens=3,static_shapes,bucket_width=8";
  const generation_result expected = run(load<cpu>("llama"), options);
  check_same(run(model, options), expected);
  const std::size_t handles = mock::open_handles();
  const auto [call, status, skipped] = GENERATE(table<std::string, int, int>({
      {"cudaLaunchKernelEx", cudaErrorNoKernelImageForDevice, 0},
      {"cudaLaunchKernelEx", cudaErrorInvalidValue, 7},
      {"cudaLaunchKernelEx", cudaErrorInvalidValue, 50},
      {"cudaMemcpyAsync", cudaErrorInvalidValue, 3},
      {"cudaStreamSynchronize", cudaErrorInvalidValue, 1},
      {"cudaStreamBeginCapture", cudaErrorInvalidValue, 0},
      {"cudaStreamEndCapture", cudaErrorStreamCaptureInvalidated, 1},
      {"cudaGraphInstantiateWithFlags", cudaErrorInvalidValue, 0},
      {"cudaGraphLaunch", cudaErrorInvalidValue, 1},
      {"cublasGemmEx", CUBLAS_STATUS_EXECUTION_FAILED, 2},
  }));
  CAPTURE(call, skipped);
  mock::inject(call, status, 1, skipped);
  const std::string named = status == cudaErrorNoKernelImageForDevice ? "not compiled for the GPU's architecture"
                            : call == "cudaLaunchKernelEx"            ? "a kernel's launch"
                                                                      : call;
  CHECK_FAILS(run(model, options), device_unavailable, "gpu<0>", named);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(mock::open_handles() == handles);
  check_same(run(model, options), expected);
}

TEST_CASE("an error in a shared step is the answer of its requests, and the backend goes on") {
  const single_worker_backend backend(load<gpu<0>>("llama"));
  const generation_options options{.max_new_tokens = 5, .min_new_tokens = 5};
  const auto serve = [&](bool fails) {
    return submit_together(backend, 2, [&](std::size_t i) {
      if (fails && i == 1) mock::inject("cudaStreamSynchronize", cudaErrorInvalidValue, 1, 1);
      return backend.submit(some_prompts[i], options);
    });
  };
  for (ticket& each : serve(true)) CHECK_FAILS(answer_of(each), device_unavailable, "cudaStreamSynchronize");
  for (std::size_t i = 0; ticket & each : serve(false))
    check_same(answer_of(each), generate(load<cpu>("llama"), sequences<cpu>{some_prompts[i++]}, options));
}

TEST_CASE("whatever lacks memory is tried again once the pool has freed what it keeps") {
  const auto take = [](index_t mebibytes) { return detail::storage(gpu<0>::id, mebibytes << 20U); };
  check_still_works();
  {
    const scarce_memory limit(std::size_t{9} << 20U);
    take(8);
    const detail::storage held = take(6);
    CHECK_FAILS(take(4), limit_exceeded, "out of memory", "4194304 bytes are needed, and 3145728 are free");
  }
  const auto model = load<gpu<0>>("llama");
  const auto [call, status, graphs] = GENERATE(table<std::string, int, std::string>({
      {"cudaGraphInstantiateWithFlags", cudaErrorMemoryAllocation, ",static_shapes,bucket_width=8"},
      {"cublasGemmEx", CUBLAS_STATUS_ALLOC_FAILED, ""},
      {"cudaLaunchKernelEx", cudaErrorMemoryAllocation, ""},
  }));
  const std::string options = "max_new_tokens=2" + graphs;
  CAPTURE(call);
  take(64);
  const std::size_t with_idle_block = mock::allocated_bytes();
  mock::inject(call, status);
  check_same(run(model, options), run(load<cpu>("llama"), options));
  CHECK(mock::allocated_bytes() + (std::size_t{60} << 20U) < with_idle_block);
  mock::inject(call, status, 2);
  CHECK_FAILS(run(model, options), limit_exceeded, "out of memory");
}

TEST_CASE("a backend's cache is held to what the GPU has free") {
  const auto model = load<gpu<0>>("llama");
  const scarce_memory limit(std::size_t{200} << 10U);
  const single_worker_backend backend(model);
  ticket pending = backend.submit(ids(400, 5));
  CHECK_FAILS(answer_of(pending), limit_exceeded, "max_cache_bytes", "the limit is 102400");
}

TEST_CASE("a launch that was held back fails the thread that asked for it, whoever makes it") {
  const auto x = ones<floats>({2});
  host(x);
  const floats y = x + x;
  mock::inject("cudaLaunchKernelEx", cudaErrorMemoryAllocation);
  std::jthread([&] { host(x); }).join();
  const detail::graph unrelated(gpu<0>::id, [&] { static_cast<void>(x * x); });
  CHECK_FAILS(host(y), limit_exceeded, "a kernel's launch");
  check_still_works();
}

TEST_CASE("the program may free its own memory as soon as CUDA allows") {
  check_still_works();
  void* own = nullptr;
  REQUIRE(cudaMalloc(&own, 8) == cudaSuccess);
  detail::upload(gpu<0>::id, own, std::array{1.0F, 2.0F}.data(), 8);
  const auto twice = borrow<floats>(static_cast<const float*>(own), {2}) * 2;
  REQUIRE(cudaFree(own) == cudaSuccess);
  CHECK(host(twice) == std::vector<float>{2, 4});
}

TEST_CASE("the mock refuses a kernel that leaves its memory") {
  if (!mock::checks_accesses()) return;
  const std::vector<float> on_host(3);
  const detail::storage exact = detail::storage::exact(gpu<0>::id, 256'000);
  const auto* last = exact.data<float>() + 63'998;
  const auto [first, rule] = GENERATE_COPY(table<int, std::string>(
      {{0, "a kernel touches no memory of the host"}, {1, "a kernel stays within its allocations"}}));
  CHECK_FAILS(host(borrow<floats>(first == 0 ? on_host.data() : last, {3}) * 2), device_unavailable,
              "cudaErrorIllegalAddress");
  CHECK_FAILS(ones<floats>({2}), device_unavailable, "cudaErrorIllegalAddress");
  CHECK(mock::take_violations() == std::vector{rule});
  check_still_works();
}

TEST_CASE("the mock refuses calls that break CUDA's rules") {
  check_still_works();
  const detail::storage memory(gpu<0>::id, 256);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const float pageable = 0;
  CHECK(cudaMemcpyAsync(memory.data(), &pageable, 4, cudaMemcpyHostToDevice, stream) == cudaErrorInvalidValue);
  CHECK(cudaMemsetAsync(memory.data(), 0, 257, stream) == cudaErrorInvalidValue);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream) == cudaErrorStreamCaptureUnsupported);
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  cudaGetLastError();
  CHECK(mock::take_violations().size() == 3);
}
