// A back end that stands in for <gradus/cuda.hpp>, so that a machine with no GPU runs all of gpu<0> but the files in
// CUDA's: the same table of kernels, thread blocks, layout of weights, calls of BLAS and graphs. Work runs only when
// the host waits for it, and at any other time the device's memory cannot be touched.

#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <gradus/kernels/gpu/gemm.hpp>
#include <gradus/kernels/gpu/kernel_list.hpp>

namespace simulation {

using namespace gradus;
using namespace gradus::detail;

void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error(rule);
}

/// Each thread is a coroutine, which runs on until it waits. So whatever a kernel forgets to wait for is not there yet.
/// Launches take the threads forwards and backwards in turn.
class thread_block {
 public:
  static constexpr index_t size = 4;

  static void run(const std::function<void()>& member) {
    static std::array<std::array<std::byte, 1 << 17>, size> stacks;
    member_ = &member;
    backwards_ = !backwards_;
    waits_ = {};
    for (turn_ = 0; turn_ < size; ++turn_) {
      getcontext(&members_[turn_]);
      members_[turn_].uc_stack = {stacks[turn_].data(), 0, stacks[turn_].size()};
      members_[turn_].uc_link = turn_ + 1 < size ? &members_[turn_ + 1] : &host_;
      makecontext(&members_[turn_], enter, 0);
    }
    turn_ = 0;
    swapcontext(&host_, members_.data());
    require(std::equal(waits_.begin() + 1, waits_.end(), waits_.begin()), "all threads must wait equally often");
  }

  static index_t rank() { return backwards_ ? size - 1 - turn_ : turn_; }

  static void wait() {
    const index_t mine = std::exchange(turn_, (turn_ + 1) % size);
    ++waits_[mine];
    swapcontext(&members_[mine], &members_[turn_]);
  }

  template <class T, class Join>
  static T reduce(T mine, Join join) {
    const std::array<T, size> all = gathered(mine);
    return join(join(all[0], all[1]), join(all[2], all[3]));
  }

  template <class T>
  static block_sums<T> scan(T mine) {
    std::array<T, size> sums = gathered(mine);
    std::partial_sum(sums.begin(), sums.end(), sums.begin(), functions::add{});
    return {sums[rank()], sums.back()};
  }

  template <class T>
  static const T* share(T mine) {
    static std::array<T, size> all;
    wait();
    all[rank()] = mine;
    wait();
    return all.data();
  }

 private:
  static void enter() {
    (*member_)();
    ++turn_;
  }

  template <class T>
  static std::array<T, size> gathered(T mine) {
    static std::array<T, size> all;
    all[rank()] = mine;
    wait();
    const std::array<T, size> copy = all;
    wait();
    return copy;
  }

  static inline const std::function<void()>* member_;
  static inline std::array<ucontext_t, size> members_;
  static inline std::array<index_t, size> waits_;
  static inline ucontext_t host_;
  static inline index_t turn_;
  static inline bool backwards_;
};

/// The definition of GEMM, with its demands on the leading dimensions.
template <class T, class Out>
void gemm(const gemm_call<T, Out>& call) {
  require(call.lda >= std::max(1, call.transpose_a ? call.k : call.m) && call.k >= 1 && call.m >= 1, "bad sizes");
  for (index_t matrix = 0; matrix < call.count; ++matrix) {
    const T* a = call.a + matrix * call.a_stride;
    const T* b = call.b + matrix * call.b_stride;
    for (index_t j = 0; j < call.n; ++j) {
      for (index_t i = 0; i < call.m; ++i) {
        arithmetic_t<T> sum = 0;
        for (index_t l = 0; l < call.k; ++l)
          sum += a[call.transpose_a ? l + i * call.lda : i + l * call.lda] * b[l + j * call.k];
        call.c[(matrix * call.n + j) * call.m + i] = Out(sum);
      }
    }
  }
}

class queue final : public gpu_queue {
 public:
  static queue& of(int index) {
    if (index != 0) fail(failure_code::device_unavailable, device_id{device_kind::gpu, index}, ": no such device");
    static auto* const only = new queue;
    return *only;
  }

  void add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(work));
  }

  /// New memory holds NaNs.
  std::byte* allocate(std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (bytes > capacity - used_) fail(failure_code::limit_exceeded, gpu<0>::id, ": out of memory");
    std::byte* data = memory_ + std::exchange(used_, used_ + (bytes + 255) / 256 * 256);
    add([=] { std::memset(data, 0xFF, bytes); });
    return data;
  }

  void deallocate(std::byte* /*data*/, std::size_t /*bytes*/) noexcept override {}

  void upload(void* target, const void* source, std::size_t bytes) override {
    require(holds(target) && !holds(source), "an upload goes from the host to the device");
    const auto* first = static_cast<const std::byte*>(source);
    add([=, staged = std::vector(first, first + bytes)] { std::memcpy(target, staged.data(), bytes); });
  }

  void copy(void* target, const void* source, std::size_t bytes) override {
    require(holds(target) && holds(source), "a copy stays on the device");
    add([=] { std::memcpy(target, source, bytes); });
  }

  fault download(void* target, const void* source, std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    require(bytes == 0 || (holds(source) && !holds(target)), "a download goes from the device to the host");
    fault* record = faults();
    mprotect(memory_, used_, PROT_READ | PROT_WRITE);
    for (const auto& work : std::exchange(waiting_, {})) work();
    if (bytes > 0) std::memcpy(target, source, bytes);
    const fault met = std::exchange(*record, {});
    mprotect(memory_, used_, PROT_NONE);
    return met;
  }

  fault* faults() override {
    thread_local fault* record = nullptr;
    if (record == nullptr) {
      record = reinterpret_cast<fault*>(allocate(sizeof(fault)));
      drop_fault();
    }
    return record;
  }

  void drop_fault() noexcept override {
    add([record = faults()] { *record = {}; });
  }

  std::function<void()> capture(const std::function<void()>& submit) override {
    const std::lock_guard lock(mutex_);
    work_list earlier = std::exchange(waiting_, {});
    submit();
    return [this, captured = std::make_shared<const work_list>(std::exchange(waiting_, std::move(earlier)))] {
      add([captured] {
        for (const auto& work : *captured) work();
      });
    };
  }

 private:
  using work_list = std::vector<std::function<void()>>;
  static constexpr std::size_t capacity = std::size_t{1} << 30U;

  bool holds(const void* address) const { return address >= memory_ && address < memory_ + capacity; }

  std::recursive_mutex mutex_;
  work_list waiting_;
  std::byte* memory_ = static_cast<std::byte*>(mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::size_t used_ = 0;
};

struct backend {
  template <class Kernel>
  static void run(device_id device, const Kernel& work) {
    defer(device, &run_now<Kernel>, &work, sizeof work);
  }

 private:
  static void defer(device_id device, void (*run)(const void*), const void* kernel, std::size_t bytes) {
    const auto* first = static_cast<const std::byte*>(kernel);
    queue::of(device.index).add([run, copy = std::vector(first, first + bytes)] { run(copy.data()); });
  }

  template <class Kernel>
  static void run_now(const void* erased) {
    const Kernel& work = *static_cast<const Kernel*>(erased);
    const index_t items = work.size();
    if (run_in_blas(work)) return;
    if constexpr (works_in<Kernel, thread_block>) {
      thread_block::run([&] {
        for (index_t item = 0; item < items; ++item) run_in_block(thread_block{}, work, item);
      });
    } else {
      for (index_t item = items; item-- > 0;) work(item);
    }
  }

  static bool run_in_blas(const auto& /*work*/) { return false; }

  template <class T, class Out>
    requires may_be_among<T, elements::floating_point>
  static bool run_in_blas(const matmul_kernel<T, Out>& work) {
    return as_gemm_calls(work, gemm<T, Out>);
  }
};

const bool is_installed = [] {
  open_gpu = [](int index) -> gpu_queue& { return queue::of(index); };
  gpu_kernels<backend>::install();
  return true;
}();

}  // namespace simulation
