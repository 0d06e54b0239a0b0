#pragma once

// How a request's tokens and its one answer get from a worker to whoever asked.

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {

/// A token that a `ticket` gives.
struct served_token : streamed_token {
  bool is_last;  ///< Whether the request ended with it, and did not fail.
};

namespace detail {

/// A request's result, or its failure. It is not a `result`, since gradus::compiled must build without tl::expected.
struct answer {
  generation_result value{};
  std::optional<failure> error{};
};

class answer_channel {
 public:
  explicit answer_channel(const std::stop_token& cancel) : link_(cancel, passes_on{stop_}) {}

  [[nodiscard]] std::stop_token cancellation() const noexcept { return stop_.get_token(); }
  void cancel() noexcept { stop_.request_stop(); }

  /// Answers with the exception that is being handled.
  void send_current_failure() noexcept;

  /// The last tokens come with the answer, so that a reader knows the last one when it sees it.
  void send(std::span<const streamed_token> tokens, std::optional<answer> last = {});

  std::optional<served_token> next();

  [[nodiscard]] bool ready() const;

  /// The answer never changes once it is there.
  const answer& wait();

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
  std::optional<answer> answer_;
};

}  // namespace detail

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/serving/answer_channel.ipp>
#endif
