#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include <gradus/serving/answer_channel.hpp>
#include <gradus/serving/current_failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void answer_channel::send_current_failure() noexcept { send({}, answer{.error = current_failure()}); }

GRADUS_DEFINITION void answer_channel::send(std::span<const streamed_token> tokens, std::optional<answer> last) {
  const std::lock_guard lock(mutex_);
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  answer_ = std::move(last);
  changed_.notify_all();
  if (answer_) answered_.notify_all();
}

GRADUS_DEFINITION std::optional<served_token> answer_channel::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return read_ < tokens_.size() || answer_; });
  if (read_ == tokens_.size()) return std::nullopt;
  const streamed_token token = tokens_[read_++];
  return served_token{token, read_ == tokens_.size() && answer_ && !answer_->error};
}

GRADUS_DEFINITION bool answer_channel::ready() const {
  const std::lock_guard lock(mutex_);
  return answer_.has_value();
}

GRADUS_DEFINITION const answer& answer_channel::wait() {
  std::unique_lock lock(mutex_);
  answered_.wait(lock, [&] { return answer_.has_value(); });
  return *answer_;
}

}  // namespace gradus::detail
