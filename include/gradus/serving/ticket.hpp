#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <gradus/serving/answer_channel.hpp>
#include <gradus/serving/current_failure.hpp>
#include <gradus/serving/result.hpp>
#include <gradus/types/access.hpp>

namespace gradus {

/// A request that a backend has taken. It gets exactly one answer, even from a backend that is gone by then.
/// Destroying it cancels the request and waits for that answer, so a request's hooks may refer to what outlives it.
class [[nodiscard]] ticket {
 public:
  ticket(ticket&&) noexcept = default;

  /// Takes the other's request, and ends its own as the destructor does.
  ticket& operator=(ticket other) noexcept {
    channel_.swap(other.channel_);
    on_token_.swap(other.on_token_);
    return *this;
  }

  /// Cancels the request, and waits for its answer.
  ~ticket() {
    if (!channel_) return;
    cancel();
    channel_->wait();
  }

  /// Whether the answer is there.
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
      const detail::answer& answer = channel_->wait();
      if (answer.error) return tl::unexpected(*answer.error);
      return answer.value;
    } catch (...) {
      cancel();
      return tl::unexpected(detail::current_failure());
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
