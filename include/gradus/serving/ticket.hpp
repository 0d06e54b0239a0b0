#pragma once

// How a request's tokens and its one answer get from a worker to whoever asked.

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/serving/result.hpp>
#include <gradus/types/access.hpp>

namespace gradus {

struct served_token : streamed_token {
  bool is_last;  ///< Whether the request ended with it, and did not fail.
};

namespace detail {

class answer_channel {
 public:
  explicit answer_channel(const std::stop_token& cancel) : link_(cancel, passes_on{stop_}) {}

  [[nodiscard]] std::stop_token cancellation() const noexcept { return stop_.get_token(); }
  void cancel() noexcept { stop_.request_stop(); }

  /// The last tokens come with the answer, so that a reader knows the last one when it sees it.
  void send(std::span<const streamed_token> tokens, std::optional<result<generation_result>> answer = {}) {
    const std::lock_guard lock(mutex_);
    tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
    answer_ = std::move(answer);
    changed_.notify_all();
    if (answer_) answered_.notify_all();
  }

  std::optional<served_token> next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return read_ < tokens_.size() || answer_; });
    if (read_ == tokens_.size()) return std::nullopt;
    const streamed_token token = tokens_[read_++];
    return served_token{token, read_ == tokens_.size() && answer_ && answer_->has_value()};
  }

  [[nodiscard]] bool ready() const {
    const std::lock_guard lock(mutex_);
    return answer_.has_value();
  }

  /// The answer never changes once it is there.
  const result<generation_result>& wait() {
    std::unique_lock lock(mutex_);
    answered_.wait(lock, [&] { return answer_.has_value(); });
    return *answer_;
  }

 private:
  struct passes_on {
    std::stop_source source;
    void operator()() noexcept { source.request_stop(); }
  };

  std::stop_source stop_;
  std::stop_callback<passes_on> link_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable answered_;  ///< Apart, so that a reader who wants no tokens is not woken at every step.
  std::vector<streamed_token> tokens_;
  std::size_t read_ = 0;
  std::optional<result<generation_result>> answer_;
};

}  // namespace detail

/// A request that a backend has taken. It gets exactly one answer, even from a backend that is gone by then.
/// Destroying it cancels the request and waits for that answer, so a request's hooks may refer to what outlives it.
class [[nodiscard]] ticket {
 public:
  ticket(ticket&&) noexcept = default;
  ticket& operator=(ticket other) noexcept {
    channel_.swap(other.channel_);
    on_token_.swap(other.on_token_);
    return *this;
  }
  ~ticket() {
    if (!channel_) return;
    cancel();
    channel_->wait();
  }

  [[nodiscard]] bool ready() const { return channel_->ready(); }

  /// Ends the request at its next step, with what there is. Any thread may call this.
  void cancel() const noexcept { channel_->cancel(); }

  /// Waits for the next token. It gives nothing once all were read and the answer is there.
  std::optional<served_token> next() { return channel_->next(); }

  /// Gives each unread token to the request's `on_token`, on this thread, and then the answer. If `on_token` throws,
  /// that is the answer, and the request is cancelled.
  [[nodiscard]] result<generation_result> wait() noexcept {
    try {
      for (std::optional<served_token> token; on_token_ && (token = next());) on_token_(*token);
      return channel_->wait();
    } catch (...) {
      cancel();
      return detail::current_failure();
    }
  }

 private:
  friend detail::access;

  ticket(std::shared_ptr<detail::answer_channel> channel, std::function<void(const streamed_token&)> on_token) noexcept
      : channel_(std::move(channel)), on_token_(std::move(on_token)) {}

  std::shared_ptr<detail::answer_channel> channel_;
  std::function<void(const streamed_token&)> on_token_;
};

}  // namespace gradus
