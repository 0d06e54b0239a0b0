#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string_view>

#include <thrust/system/cuda/memory.h>

#include <gradus/runtime/cuda/status.hpp>
#include <gradus/runtime/gpu_queue.hpp>

namespace gradus::detail {

/// One stream, which threads take turns to use. That also keeps one thread's work out of another's capture.
class cuda_queue final : public gpu_queue {
 public:
  /// Never destroyed, since tensors with static storage may outlive any other object.
  static cuda_queue& of(int index) {
    static std::mutex mutex;
    static auto* const queues = new std::map<int, cuda_queue>;
    const std::lock_guard lock(mutex);
    return queues->try_emplace(index, index).first->second;
  }

  explicit cuda_queue(int index) : id_{device_kind::gpu, index} {
    int count = 0;
    check("cudaGetDeviceCount", cudaGetDeviceCount(&count));
    if (index < 0 || index >= count) {
      fail(failure_code::device_unavailable, id_, ": no such device; the number of GPUs is ", count);
    }
    const turn mine(*this);
    cudaStream_t stream = nullptr;
    check("cudaStreamCreateWithFlags", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    pinned_.reset(static_cast<pinned_memory*>(pinned_bytes(sizeof(pinned_memory))));

    // With a workspace of ours cuBLAS allocates nothing in a capture. Setting the stream resets it, so that is first.
    cublasHandle_t blas = nullptr;
    check("cublasCreate", cublasCreate(&blas));
    blas_.reset(blas);
    workspace_.reset(device_bytes(workspace_bytes));
    check("cublasSetStream", cublasSetStream(blas, stream));
    check("cublasSetWorkspace", cublasSetWorkspace(blas, workspace_.get(), workspace_bytes));
    check("cublasSetMathMode", cublasSetMathMode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }

  /// The right to use the stream and cuBLAS. It makes this GPU the thread's current one, which cuBLAS needs
  /// even for GPU 0. Going back afterwards would open a context on a GPU that the program may never have used.
  class turn {
   public:
    explicit turn(cuda_queue& queue) : lock_(queue.mutex_) {
      queue.check("cudaSetDevice", cudaSetDevice(queue.id_.index));
    }

   private:
    std::lock_guard<std::recursive_mutex> lock_;
  };

  [[nodiscard]] cudaStream_t stream() const noexcept { return stream_.get(); }
  [[nodiscard]] cublasHandle_t blas() const noexcept { return blas_.get(); }

  /// cuBLAS's workspace, which other work on the stream may borrow between its calls.
  [[nodiscard]] std::span<std::byte> workspace() const noexcept {
    return {static_cast<std::byte*>(workspace_.get()), workspace_bytes};
  }

  void check(std::string_view call, auto status) const { detail::check(id_, call, status); }

  std::byte* allocate(std::size_t bytes) override {
    const turn mine(*this);
    try {
      return allocator{}.allocate(bytes).get();
    } catch (const std::bad_alloc&) {
      // Thrust calls every error that, so a failed kernel must be ruled out.
      wait();
      std::size_t free = 0;
      std::size_t total = 0;
      check("cudaMemGetInfo", cudaMemGetInfo(&free, &total));
      fail(failure_code::limit_exceeded, id_, ": out of memory: ", bytes, " bytes are needed, and ", free, " of ",
           total, " are free");
    }
  }

  void deallocate(std::byte* data, std::size_t bytes) noexcept override {
    quietly([&] {
      wait();
      allocator{}.deallocate(allocator::pointer(data), bytes);
    });
  }

  /// Goes through pinned memory, from which a copy does not wait for the stream. Only a full buffer has to.
  void upload(void* target, const void* source, std::size_t bytes) override {
    const turn mine(*this);
    for (std::size_t done = 0; done < bytes;) {
      if (staged_ == pinned_->uploads.size()) wait();
      const std::size_t part = std::min(bytes - done, pinned_->uploads.size() - staged_);
      std::byte* stage = pinned_->uploads.data() + staged_;
      std::memcpy(stage, static_cast<const std::byte*>(source) + done, part);
      start_copy(static_cast<std::byte*>(target) + done, stage, part, cudaMemcpyHostToDevice);
      staged_ += part;
      done += part;
    }
  }

  void copy(void* target, const void* source, std::size_t bytes) override {
    const turn mine(*this);
    start_copy(target, source, bytes, cudaMemcpyDeviceToDevice);
  }

  fault download(void* target, const void* source, std::size_t bytes) override {
    const turn mine(*this);
    start_copy(&pinned_->met, faults(), sizeof(fault), cudaMemcpyDeviceToHost);
    if (bytes > 0) start_copy(target, source, bytes, cudaMemcpyDeviceToHost);
    wait();
    if (pinned_->met.kind != fault::none) clear(faults());
    return pinned_->met;
  }

  fault* faults() override {
    struct returned_to {
      cuda_queue* queue;
      void operator()(fault* record) const noexcept {
        queue->deallocate(reinterpret_cast<std::byte*>(record), sizeof(fault));
      }
    };
    thread_local std::map<int, std::unique_ptr<fault, returned_to>> records;
    auto& record = records[id_.index];
    if (!record) {
      const turn mine(*this);
      record = {reinterpret_cast<fault*>(allocate(sizeof(fault))), returned_to{this}};
      clear(record.get());
    }
    return record.get();
  }

  void drop_fault() noexcept override {
    quietly([&] { clear(faults()); });
  }

  std::function<void()> capture(const std::function<void()>& submit) override {
    const turn mine(*this);
    // Relaxed, since a kernel's first launch loads its module, which allocates.
    check("cudaStreamBeginCapture", cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
    cudaGraph_t captured = nullptr;
    try {
      submit();
    } catch (...) {
      disregard(cudaStreamEndCapture(stream(), &captured));
      const owned<cudaGraph_t, cudaGraphDestroy> abandoned(captured);
      throw;
    }
    check("cudaStreamEndCapture", cudaStreamEndCapture(stream(), &captured));
    const owned<cudaGraph_t, cudaGraphDestroy> description(captured);

    cudaGraphExec_t ready = nullptr;
    check("cudaGraphInstantiateWithFlags", cudaGraphInstantiateWithFlags(&ready, captured, 0));
    return [this, executable = std::shared_ptr<CUgraphExec_st>(ready, destroyed_by<cudaGraphExecDestroy>{})] {
      const turn replaying(*this);
      check("cudaGraphLaunch", cudaGraphLaunch(executable.get(), stream()));
    };
  }

 private:
  using allocator = thrust::cuda::allocator<std::byte>;

  struct pinned_memory {
    std::array<std::byte, std::size_t{16} << 20U> uploads;
    fault met;
  };

  /// What NVIDIA recommends for Hopper, and more than it does for earlier GPUs.
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;

  [[nodiscard]] void* pinned_bytes(std::size_t bytes) const {
    void* data = nullptr;
    check("cudaMallocHost", cudaMallocHost(&data, bytes));
    return data;
  }

  [[nodiscard]] void* device_bytes(std::size_t bytes) const {
    void* data = nullptr;
    check("cudaMalloc", cudaMalloc(&data, bytes));
    return data;
  }

  void start_copy(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind) {
    check("cudaMemcpyAsync", cudaMemcpyAsync(target, source, bytes, kind, stream()));
  }

  void clear(fault* record) { check("cudaMemsetAsync", cudaMemsetAsync(record, 0, sizeof(fault), stream())); }

  void wait() {
    check("cudaStreamSynchronize", cudaStreamSynchronize(stream()));
    staged_ = 0;
  }

  /// For clearing up. An error that has ruined the context comes back from the next call.
  void quietly(const auto& action) noexcept {
    try {
      const turn mine(*this);
      action();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  device_id id_;
  std::recursive_mutex mutex_;
  owned<cudaStream_t, cudaStreamDestroy> stream_;
  owned<pinned_memory*, cudaFreeHost> pinned_;
  owned<void*, cudaFree> workspace_;
  owned<cublasHandle_t, cublasDestroy> blas_;
  std::size_t staged_ = 0;
};

}  // namespace gradus::detail
