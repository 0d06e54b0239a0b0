#pragma once

// One token takes hundreds of loops of a few microseconds. An OpenMP region for each would cost two barriers, so the
// threads stay in one region for all of them.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <exception>
#include <thread>
#include <utility>

#include <gradus/runtime/task_reference.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// A leader posts loops, and helpers join in. Each thread starts on a contiguous share and then takes from the others',
/// so a loop never waits for a thread that has not begun.
class helper_threads {
 public:
  /// For the leader. Gives the first exception from any thread, or null.
  [[nodiscard]] std::exception_ptr run(index_t count, int threads, range_task task) noexcept {
    task_ = &task;
    threads_ = threads;
    grain_ = std::max<index_t>(1, count / (index_t{threads} * pieces_per_share));
    for (int i = 0; i < share_count(); ++i) {
      shares_[i].next.store(count * i / share_count(), std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / share_count();
    }
    ++phase_;
    phase_.notify_all();
    work(threads - 1);
    ++phase_;
    for (int spins = 0; working_ != 0; ++spins) spins < patience ? relax() : std::this_thread::yield();
    return failed_.exchange(false) ? std::exchange(thrown_, nullptr) : nullptr;
  }

  /// For the leader, before a loop: where the first share of the loop after it is likely to start reading. Between
  /// loops the leader works alone, and memory would be idle.
  void expect_read(const std::byte* start) { likely_read_.store(start, std::memory_order_relaxed); }

  void dismiss() {
    phase_ = dismissed;
    phase_.notify_all();
  }

  /// For the helpers, which are numbered from 0. It returns when they are dismissed.
  void serve(int helper) {
    for (int seen = 0; seen != dismissed;) {
      for (int spins = 0; phase_ == seen; ++spins) {
        if (helper == 0) fetch_while_idle();
        spins < patience ? relax() : phase_.wait(seen);
      }
      seen = phase_;
      if (seen % 2 != 1) continue;
      // The leader closes a loop and then waits for `working_`, so a helper that finds it still open is waited for.
      ++working_;
      if (phase_ == seen && helper < threads_ - 1) work(helper);
      --working_;
    }
  }

 private:
  static constexpr int dismissed = -2;
  static constexpr int patience = 4000;  ///< Spins before a thread leaves its core to others: about 0.1 ms.
  static constexpr index_t pieces_per_share = 24;

  struct alignas(64) share {
    std::atomic<index_t> next;
    index_t end;
  };

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  void fetch_while_idle() {
    constexpr index_t most = index_t{128} << 10;
    const std::byte* start = likely_read_.load(std::memory_order_relaxed);
    if (start != std::exchange(fetch_.start, start)) fetch_.done = 0;
    for (int line = 0; line < 8 && start != nullptr && fetch_.done < most; ++line, fetch_.done += 64)
      __builtin_prefetch(start + fetch_.done, 0, 2);
  }

  [[nodiscard]] int share_count() const { return std::min(threads_, static_cast<int>(shares_.size())); }

  void work(int first) noexcept {
    try {
      for (int i = 0; i < share_count(); ++i) {
        share& from = shares_[(first + i) % share_count()];
        // Taking a piece stalls the loads in flight, so pieces are large while much is left.
        for (index_t left = 0; (left = from.end - from.next.load(std::memory_order_relaxed)) > 0;) {
          const index_t piece = std::max(grain_, left / 3);
          const index_t begin = from.next.fetch_add(piece, std::memory_order_relaxed);
          if (begin < from.end) (*task_)(begin, std::min(begin + piece, from.end));
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) thrown_ = std::current_exception();
    }
  }

  std::array<share, 64> shares_;
  std::atomic<int> phase_ = 0;  ///< Odd while a loop is open.
  std::atomic<int> working_ = 0;
  const range_task* task_ = nullptr;
  int threads_ = 1;
  index_t grain_ = 1;
  std::atomic<bool> failed_ = false;
  std::exception_ptr thrown_;
  std::atomic<const std::byte*> likely_read_ = nullptr;
  struct alignas(64) {
    const std::byte* start = nullptr;
    index_t done = 0;
  } fetch_;  ///< The first helper's own.
};

}  // namespace gradus::detail
