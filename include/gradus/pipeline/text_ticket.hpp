#pragma once

#include <utility>

#include <gradus/pipeline/text_writer.hpp>
#include <gradus/types/access.hpp>

namespace gradus {

/// A request that `pipeline::submit` has queued: a backend's `ticket`, with text.
template <class Ticket>
class [[nodiscard]] text_ticket {
 public:
  /// Whether the request has ended, so that `get` will not wait.
  [[nodiscard]] bool ready() const { return tokens_.ready(); }

  /// Asks the backend to end the request.
  void cancel() const noexcept { tokens_.cancel(); }

  /// Waits for the result. It streams to `on_text` on this thread, and throws the request's failure, as the pipeline's
  /// own calls do.
  text_result get() && {
    while (const auto token = tokens_.next()) writer_.push(*token);
    auto answer = tokens_.wait();
    if (!answer) throw failure(answer.error());
    return writer_.finish(std::move(*answer));
  }

 private:
  friend detail::access;

  text_ticket(Ticket tokens, detail::text_writer writer) : tokens_(std::move(tokens)), writer_(std::move(writer)) {}

  Ticket tokens_;
  detail::text_writer writer_;
};

}  // namespace gradus
