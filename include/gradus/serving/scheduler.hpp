#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <gradus/generation/loop/prefix_cache.hpp>
#include <gradus/serving/options.hpp>
#include <gradus/serving/request.hpp>

namespace gradus::detail {

[[noreturn]] inline void fail_after_shutdown() { fail(failure_code::cancelled, "the backend was shut down"); }

/// All that a backend's callers and workers share: the queue, and the memory that running requests and kept prefixes
/// divide between them. Requests start in the order of their arrival, so a large one is never starved.
template <class Device>
class scheduler {
 public:
  using request_list = std::list<request<Device>>;  ///< Splicing passes a request on, and cannot fail.

  scheduler(backend_options options, index_t workers) : options_(options), workers_(workers) {}

  [[nodiscard]] const backend_options& options() const noexcept { return options_; }
  [[nodiscard]] cache_options cache() const { return {.max_bytes = options_.max_cache_bytes, .counter = counter_}; }
  [[nodiscard]] bool closed() const noexcept { return closed_; }

  [[nodiscard]] backend_status status() const {
    const std::lock_guard lock(mutex_);
    return {std::ssize(queue_), running_, prefixes_.size(), counter_->load()};
  }

  /// A request that is cancelled while it waits here joins the queue at once, only to be answered.
  void push(request<Device> asked) {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return closed_ || std::ssize(queue_) < options_.max_queued; };
    if (options_.when_full == when_full::refuse && !has_room()) {
      fail(failure_code::busy, "max_queued: ", queue_.size(), " requests are waiting already");
    }
    room_.wait(lock, asked.channel->cancellation(), has_room);
    if (closed_) fail_after_shutdown();
    queue_.push_back(std::move(asked));
    work_.notify_all();
  }

  /// What a worker that runs `load` requests of `rows` rows is to add to them: its share of those that fit, and all
  /// that need only an answer. With no load it waits for some, and gets none only after `close`.
  request_list take(index_t load, index_t rows) noexcept {
    request_list taken;
    std::unique_lock lock(mutex_);
    work_.wait(lock, [&] {
      take_into(taken, load, rows);
      return closed_ || load > 0 || !taken.empty();
    });
    if (!taken.empty()) {
      room_.notify_all();
      work_.notify_all();  // Another request is now the first.
    }
    return taken;
  }

  /// Ends a request whose cache is gone, but for `kept`.
  void release(index_t reserved_bytes, std::optional<prefix<Device>> kept) noexcept {
    const std::lock_guard lock(mutex_);
    --running_;
    reserved_ -= reserved_bytes;
    store(std::exchange(kept, std::nullopt));
    work_.notify_all();
  }

  void keep(std::optional<prefix<Device>> kept) noexcept {
    const std::lock_guard lock(mutex_);
    store(std::exchange(kept, std::nullopt));
  }

  auto borrow(std::span<const token_id> prompt, cache_format format) {
    const std::lock_guard lock(mutex_);
    return prefixes_.borrow(prompt, format);
  }

  void close() noexcept {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    trim_prefixes();
    room_.notify_all();
    work_.notify_all();
  }

 private:
  void take_into(request_list& taken, index_t load, index_t rows) noexcept {
    bool first = true;
    for (auto next = queue_.begin(); next != queue_.end();) {
      const auto asked = next++;
      if (closed_ || asked->channel->cancellation().stop_requested()) {
        asked->reserved_bytes = 0;
      } else if (first && may_start(*asked, load, rows)) {
        reserved_ += asked->reserved_bytes;
        rows += asked->rows;
        ++load;
      } else {
        first = false;
        continue;
      }
      ++running_;
      taken.splice(taken.end(), queue_, asked);
    }
    trim_prefixes();
  }

  [[nodiscard]] bool may_start(const request<Device>& asked, index_t load, index_t rows) const noexcept {
    const bool rows_fit = load == 0 || rows + asked.rows <= std::max(options_.max_rows, options_.max_batch);
    return load < options_.max_batch && rows_fit && load * workers_ < running_ + std::ssize(queue_) &&
           asked.reserved_bytes <= options_.max_cache_bytes - reserved_;
  }

  void store(std::optional<prefix<Device>> kept) noexcept {
    try {
      if (kept) prefixes_.add(std::move(*kept));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a prefix only saves time.
    }
    trim_prefixes();
  }

  void trim_prefixes() noexcept {
    prefixes_.trim(closed_ ? 0 : options_.max_prefixes, options_.max_cache_bytes - reserved_);
  }

  const backend_options options_;
  const index_t workers_;
  const std::shared_ptr<std::atomic<index_t>> counter_ = std::make_shared<std::atomic<index_t>>(0);
  mutable std::mutex mutex_;
  std::condition_variable_any room_;
  std::condition_variable work_;
  request_list queue_;
  prefix_cache<Device> prefixes_{block_length};  ///< Nobody writes to a whole block again, so workers can share it.
  index_t running_ = 0;
  index_t reserved_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace gradus::detail
