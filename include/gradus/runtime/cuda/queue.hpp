#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string_view>
#include <utility>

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
    check("cudaSetDevice", cudaSetDevice(index));
    cudaStream_t stream = nullptr;
    check("cudaStreamCreateWithFlags", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    void* data = nullptr;
    check("cudaMallocHost", cudaMallocHost(&data, sizeof(pinned_memory)));
    pinned_.reset(static_cast<pinned_memory*>(data));
    check("cudaMalloc", cudaMalloc(&data, workspace_bytes));
    workspace_.reset(data);
    open_cublas();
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

  // The caller of these has the turn. Asking for either handle launches what was held back.
  [[nodiscard]] cudaStream_t stream() {
    if (held_back) std::exchange(held_back, nullptr)();
    return stream_.get();
  }

  [[nodiscard]] cublasHandle_t blas() {
    static_cast<void>(stream());
    return blas_.get();
  }

  /// A launch that waits for more work to join it. Any thread may come to make it, so it does not throw.
  std::function<void()> held_back;

  /// Where this thread's launches that were held back leave their failure, for its next wait to throw.
  const std::shared_ptr<std::exception_ptr>& late_failure() {
    thread_local std::map<int, std::shared_ptr<std::exception_ptr>> all;
    auto& mine = all[id_.index];
    if (!mine) mine = std::make_shared<std::exception_ptr>();
    return mine;
  }

  /// Whether this queue has allocated that byte. Other memory may be freed without its knowledge.
  [[nodiscard]] bool owns(std::uintptr_t address) const {
    const auto after = allocations_.upper_bound(address);
    return after != allocations_.begin() && address - std::prev(after)->first < std::prev(after)->second;
  }

  /// cuBLAS's workspace, which other work on the stream may borrow between its calls.
  [[nodiscard]] std::span<std::byte> workspace() const noexcept {
    return {static_cast<std::byte*>(workspace_.get()), workspace_bytes};
  }

  void check(std::string_view call, auto status) const { detail::check(id_, call, status); }

  /// `check` for a call that may need memory of its own, as a library or a kernel's first launch does.
  void check_retrying(std::string_view call, const auto& attempt) {
    auto status = attempt();
    if (lacks_memory(status) && make_room()) status = attempt();
    check(call, status);
  }

  std::byte* allocate(std::size_t bytes) override {
    const turn mine(*this);
    for (bool is_first = true;; is_first = false) {
      try {
        std::byte* const data = allocator{}.allocate(bytes).get();
        allocations_[reinterpret_cast<std::uintptr_t>(data)] = bytes;
        return data;
      } catch (const std::bad_alloc&) {
        wait();  // Thrust calls every error that, so a failed kernel must be ruled out.
        if (is_first && make_room()) continue;
        fail(failure_code::limit_exceeded, id_, ": out of memory: ", bytes, " bytes are needed, and ", free_bytes(),
             " are free");
      }
    }
  }

  std::size_t free_bytes() override {
    const turn mine(*this);
    std::size_t free = 0;
    std::size_t total = 0;
    check("cudaMemGetInfo", cudaMemGetInfo(&free, &total));
    return free;
  }

  void deallocate(std::byte* data, std::size_t bytes) noexcept override {
    quietly([&] {
      wait();
      allocations_.erase(reinterpret_cast<std::uintptr_t>(data));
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

  void copy(void* target, const void* source, std::size_t bytes) {
    const turn mine(*this);
    start_copy(target, source, bytes, cudaMemcpyDeviceToDevice);
  }

  fault download(void* target, const void* source, std::size_t bytes) override {
    const turn mine(*this);
    start_copy(&pinned_->met, faults(), sizeof(fault), cudaMemcpyDeviceToHost);
    // A copy to memory that is not pinned is a wait of its own.
    const bool is_staged = bytes <= pinned_->downloads.size();
    if (bytes > 0) start_copy(is_staged ? pinned_->downloads.data() : target, source, bytes, cudaMemcpyDeviceToHost);
    wait();
    if (bytes > 0 && is_staged) std::memcpy(target, pinned_->downloads.data(), bytes);
    if (pinned_->met.kind != fault::none) clear(faults());
    throw_late_failure();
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
    quietly([&] {
      clear(faults());
      *late_failure() = nullptr;
    });
  }

  std::function<void()> capture(const std::function<void()>& submit) override {
    const turn mine(*this);
    // Relaxed, since a kernel's first launch loads its module, which allocates.
    check("cudaStreamBeginCapture", cudaStreamBeginCapture(stream(), cudaStreamCaptureModeRelaxed));
    is_capturing_ = true;
    // A caller may do without the graph, but must still hear of a failure from before.
    std::exception_ptr earlier = std::exchange(*late_failure(), nullptr);
    cudaGraph_t captured = nullptr;
    const auto end_capture = [&] {
      is_capturing_ = false;
      *late_failure() = std::move(earlier);
      return cudaStreamEndCapture(stream_.get(), &captured);
    };
    try {
      submit();
      static_cast<void>(stream());
      throw_late_failure();
    } catch (...) {
      held_back = nullptr;
      disregard(end_capture());
      const owned<cudaGraph_t, cudaGraphDestroy> abandoned(captured);
      throw;
    }
    check("cudaStreamEndCapture", end_capture());
    const owned<cudaGraph_t, cudaGraphDestroy> description(captured);

    cudaGraphExec_t ready = nullptr;
    check_retrying("cudaGraphInstantiateWithFlags", [&] { return cudaGraphInstantiateWithFlags(&ready, captured, 0); });
    return [this, executable = std::shared_ptr<CUgraphExec_st>(ready, destroyed_by<cudaGraphExecDestroy>{})] {
      const turn replaying(*this);
      check("cudaGraphLaunch", cudaGraphLaunch(executable.get(), stream()));
    };
  }

 private:
  using allocator = thrust::cuda::allocator<std::byte>;

  struct pinned_memory {
    std::array<std::byte, std::size_t{16} << 20U> uploads;
    std::array<std::byte, std::size_t{1} << 20U> downloads;
    fault met;
  };

  /// What NVIDIA recommends for Hopper, and more than it does for earlier GPUs.
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;

  /// With a workspace of ours cuBLAS allocates nothing in a capture, but for what it sets up in its first product.
  void open_cublas() {
    cublasHandle_t blas = nullptr;
    check("cublasCreate", cublasCreate(&blas));
    blas_.reset(blas);
    check("cublasSetStream", cublasSetStream(blas, stream()));
    check("cublasSetMathMode", cublasSetMathMode(blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));

    constexpr int side = 16;
    const float one = 1;
    const float zero = 0;
    void* const operand = workspace_.get();
    check("cudaMemsetAsync", cudaMemsetAsync(operand, 0, sizeof(float) * side * side, stream()));
    check("cublasGemmEx", cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, side, side, side, &one, operand, CUDA_R_16BF,
                                       side, operand, CUDA_R_16BF, side, &zero, &workspace()[workspace_bytes / 2],
                                       CUDA_R_32F, side, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    // Setting the stream resets the workspace, so this comes after that.
    check("cublasSetWorkspace", cublasSetWorkspace(blas, workspace_.get(), workspace_bytes));
  }

  void throw_late_failure() {
    if (*late_failure()) std::rethrow_exception(std::exchange(*late_failure(), nullptr));
  }

  /// Freeing waits for the device, which a capture does not allow.
  bool make_room() {
    const auto free_kept = reclaim.load();
    if (free_kept == nullptr || is_capturing_) return false;
    static_cast<void>(cudaGetLastError());
    free_kept(id_);
    return true;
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
  std::map<std::uintptr_t, std::size_t> allocations_;
  std::size_t staged_ = 0;
  bool is_capturing_ = false;
};

}  // namespace gradus::detail
