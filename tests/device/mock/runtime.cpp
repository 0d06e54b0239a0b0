// CUDA's runtime: streams, copies, launches and graphs, with the rules that its documentation gives them.

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "device.hpp"

using work_list = std::vector<std::function<void()>>;

struct CUstream_st {
  int device;
  work_list waiting{};
  std::optional<work_list> captured{};
  bool is_invalidated = false;
};

struct CUgraph_st {
  work_list nodes;
};

struct CUgraphExec_st {
  std::shared_ptr<const work_list> nodes;  ///< A launch outlives the handle.
};

constinit thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace mock {
namespace {

constexpr int device_count = 2;
thread_local int current_device = 0;
thread_local cudaError_t last_error = cudaSuccess;
bool skips_arithmetic = false;
auto& streams = *new std::set<cudaStream_t>;
auto& pinned = *new std::map<const std::byte*, std::size_t>;

/// Runs the body of one of CUDA's functions.
template <class Body>
cudaError_t call(std::string_view function, const Body& body) {
  const auto mine = lock();
  auto status = is_ruined() ? cudaErrorIllegalAddress : static_cast<cudaError_t>(injected(function));
  if (status == cudaSuccess) status = body();
  if (status != cudaSuccess) last_error = status;
  return status;
}

bool is_pinned(const void* data, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(data);
  const auto after = pinned.upper_bound(first);
  return after != pinned.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

cudaError_t drain(cudaStream_t stream) {
  if (!require(!stream->captured, "nothing waits for a stream that is being captured")) {
    stream->is_invalidated = true;
    return cudaErrorStreamCaptureUnsupported;
  }
  if (stream->waiting.empty()) return cudaSuccess;
  const memory::opened access;
  for (const auto& work : std::exchange(stream->waiting, {})) {
    if (!is_ruined()) work();
  }
  return is_ruined() ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t drain_device() {
  for (cudaStream_t stream : streams) {
    if (stream->device != current_device) continue;
    if (const cudaError_t status = drain(stream); status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

template <class T>
cudaError_t open(T** handle, T value) {
  *handle = new T(std::move(value));
  count_handles(1);
  return cudaSuccess;
}

template <class T>
cudaError_t close(T* handle) {
  delete handle;
  count_handles(-1);
  return cudaSuccess;
}

}  // namespace

bool is_usable(cudaStream_t stream) {
  return require(streams.contains(stream) && stream->device == current_device, "a stream is of the current device");
}

bool is_capturing(cudaStream_t stream) { return stream->captured.has_value(); }

void enqueue(cudaStream_t stream, const event& what, std::function<void()> work) {
  if (!stream->captured) log(what);
  if (skips_arithmetic && (what.kind == event::kernel || what.kind == event::product)) return;
  (stream->captured ? *stream->captured : stream->waiting).push_back(std::move(work));
}

void skip_arithmetic(bool skips) {
  const auto mine = lock();
  skips_arithmetic = skips;
}

cudaError_t launch(const cudaLaunchConfig_t& shape, std::string_view name, void (*entry)(const void*),
                   const void* argument, std::size_t bytes) {
  return call("cudaLaunchKernelEx", [&] {
    if (!is_usable(shape.stream)) return cudaErrorInvalidResourceHandle;
    const dim3 grid = shape.gridDim;
    const unsigned threads = shape.blockDim.x;
    if (!require(threads >= 1 && threads <= 1024 && grid.x >= 1 && grid.x < 1U << 31U && grid.y >= 1 && grid.y <= 65535,
                 "a grid and its blocks are not empty, and within the limits"))
      return cudaErrorInvalidConfiguration;
    const auto* first = static_cast<const std::byte*>(argument);
    enqueue(shape.stream, {event::kernel, name, std::size_t{grid.x} * grid.y},
            [=, copy = std::vector(first, first + bytes)] { run_kernel({entry, copy.data(), bytes, grid, threads}); });
    return cudaSuccess;
  });
}

cudaError_t launch(cudaStream_t stream, std::string_view name, std::function<void()> work) {
  return call(name, [&] {
    if (!is_usable(stream)) return cudaErrorInvalidResourceHandle;
    enqueue(stream, {event::kernel, name}, std::move(work));
    return cudaSuccess;
  });
}

}  // namespace mock

using namespace mock;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorIllegalAddress ? "cudaErrorIllegalAddress" : "an error of the mock";
}

const char* cudaGetErrorString(cudaError_t /*error*/) {
  const auto mine = lock();
  return last_violation();
}

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, [&] { return *count = device_count, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&] {
    if (!require(device >= 0 && device < device_count, "the device exists")) return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return call(__func__, [&] {
    require(std::none_of(streams.begin(), streams.end(), is_capturing), "a graph does not depend on an allocation");
    log({event::allocation, "", bytes});
    *data = memory::allocate(bytes);
    return *data != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaFree(void* data) {
  return call(__func__, [&] {
    if (const cudaError_t status = drain_device(); status != cudaSuccess) return status;
    return require(memory::free(data), "what is freed was allocated") ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  return call(__func__, [&] {
    *data = ::operator new(bytes);
    pinned[static_cast<std::byte*>(*data)] = bytes;
    count_handles(1);
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* data) {
  return call(__func__, [&] {
    if (const cudaError_t status = drain_device(); status != cudaSuccess) return status;
    if (!require(pinned.erase(static_cast<std::byte*>(data)) == 1, "what is freed was pinned"))
      return cudaErrorInvalidValue;
    ::operator delete(data);
    count_handles(-1);
    return cudaSuccess;
  });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call(__func__, [&] {
    *free = memory::free_bytes();
    *total = *free + allocated_bytes();
    return cudaSuccess;
  });
}

/// A copy reads its source only when its turn comes. One to memory that is not pinned waits for that.
cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] {
    if (!is_usable(stream)) return cudaErrorInvalidResourceHandle;
    const bool is_up = kind == cudaMemcpyHostToDevice;
    const bool is_down = kind == cudaMemcpyDeviceToHost;
    const auto* from = static_cast<const std::byte*>(source);
    const auto* to = static_cast<const std::byte*>(target);
    if (!require(is_up ? is_pinned(source, bytes) : memory::holds(source, bytes),
                 "a source is pinned, or on the device") ||
        !require(is_down ? !memory::is_device_address(target) : memory::holds(target, bytes),
                 "a target is where its kind says") ||
        !require(from + bytes <= to || to + bytes <= from, "a copy does not overlap itself") ||
        !require(!stream->captured || !(is_up || is_down), "a graph does not depend on the host's memory"))
      return cudaErrorInvalidValue;
    enqueue(stream,
            {is_up     ? event::upload
             : is_down ? event::download
                       : event::copy,
             "", bytes},
            [=] { std::memcpy(target, source, bytes); });
    if (!is_down || is_pinned(target, bytes)) return cudaSuccess;
    log({event::wait});
    return drain(stream);
  });
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    if (!is_usable(stream)) return cudaErrorInvalidResourceHandle;
    if (!require(memory::holds(target, bytes), "what is set is on the device")) return cudaErrorInvalidValue;
    enqueue(stream, {event::copy, "", bytes}, [=] { std::memset(target, value, bytes); });
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call(__func__, [&] {
    open(stream, {current_device});
    streams.insert(*stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] {
    if (!require(streams.erase(stream) == 1, "what is destroyed is a stream")) return cudaErrorInvalidResourceHandle;
    drain(stream);
    return close(stream);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&] {
    log({event::wait});
    return is_usable(stream) ? drain(stream) : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  return call(__func__, [&] {
    if (!is_usable(stream) || !require(!stream->captured, "a stream has one capture at a time"))
      return cudaErrorIllegalState;
    stream->captured.emplace();
    return cudaSuccess;
  });
}

/// Even one that fails ends the capture.
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto mine = lock();
  *graph = nullptr;
  std::optional<work_list> nodes = std::exchange(stream->captured, std::nullopt);
  const bool is_invalidated = std::exchange(stream->is_invalidated, false);
  return call(__func__, [&] {
    if (!require(nodes.has_value(), "a capture that is ended has begun")) return cudaErrorIllegalState;
    return is_invalidated ? cudaErrorStreamCaptureInvalidated : open(graph, {std::move(*nodes)});
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&] { return close(graph); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long /*flags*/) {
  return call(__func__, [&] {
    log({event::instantiation, "", graph->nodes.size()});
    return open(ready, {std::make_shared<const work_list>(graph->nodes)});
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t ready) {
  return call(__func__, [&] { return close(ready); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
  return call(__func__, [&] {
    if (!is_usable(stream)) return cudaErrorInvalidResourceHandle;
    if (!require(!stream->captured, "no graph is launched in a capture")) return cudaErrorStreamCaptureUnsupported;
    enqueue(stream, {event::replay, "", ready->nodes->size()}, [nodes = ready->nodes] {
      for (const auto& work : *nodes) work();
    });
    return cudaSuccess;
  });
}
