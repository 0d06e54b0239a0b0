#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include <gradus/generation/loop/ledger.hpp>
#include <gradus/kernels/portable/decoding/token_log.hpp>

namespace gradus {

/// What a `generation_record` reports, and what it knows of its loop.
struct record_options {
  std::function<void(const streamed_token&)> on_token{};  ///< Gets each token as soon as it is certain.
  index_t top_logprobs = 0;             ///< How many of the model's best tokens to keep at each place.
  std::stop_token cancel{};             ///< Ends the loop at the next step or chunk of the prompt.
  std::optional<double> max_time{};     ///< In seconds. The first step always runs.
  std::optional<std::uint64_t> seed{};  ///< To be reported.

  /// The most tokens that the strategy's stops let a row generate. It ends no row itself, but bounds guesses, reserved
  /// room and running ahead.
  std::optional<index_t> new_tokens_bound{};
  std::optional<index_t> length_bound{};  ///< The same for a row's whole length.

  bool runs_ahead = false;  ///< Waits for the device only when a row reaches one of the bounds, or every 4096 steps.
};

namespace detail {

/// All of a `generation_record` that launches no kernel: the ledger, and the log on the device that feeds it.
class record_core {
 public:
  record_core(device_id device, std::span<const row_state> start, const strategy_traits& traits,
              record_options options);

  /// The kernel that logs a step, less its inputs. A step of another size than the last makes the host wait.
  log_tokens_kernel log_for(index_t entries, index_t rows);

  /// The device has been given that kernel once more.
  void count_step();

  /// Waits for the device, and takes down what it has logged. In a `lockstep` it only asks for the log.
  void read();

  /// Takes down what a `lockstep` has brought.
  void take_delivery();

  [[nodiscard]] bool done() const { return account.done() || interruption() != finish_reason::none; }

  /// The most tokens that a row may still get.
  [[nodiscard]] index_t tokens_left(index_t length, index_t generated) const;

  generation_result finish();

  const strategy_traits traits;
  const record_options options;
  ledger account;
  generation_statistics statistics;

 private:
  [[nodiscard]] double elapsed() const;
  [[nodiscard]] finish_reason interruption() const;

  void take_down(index_t steps);

  /// The steps after which a running prompt reaches its limit.
  [[nodiscard]] index_t steps_to_first_limit() const;

  device_id device_;
  std::vector<row_state> start_;
  std::chrono::steady_clock::time_point begun_ = std::chrono::steady_clock::now();
  index_t steps_ = 0;

  storage ring_, cursors_;
  index_t entries_ = -1, rows_ = 0, depth_ = 1;
  index_t first_unread_ = 0, unread_ = 0, undelivered_ = 0;
  std::vector<logged_token> on_host_;
  std::vector<continuation_entry> step_;
  std::vector<token_logprob> alternatives_;
};

}  // namespace detail
}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/generation/loop/record_core.ipp>
#endif
