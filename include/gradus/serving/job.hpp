#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/loop/generation.hpp>
#include <gradus/serving/current_failure.hpp>
#include <gradus/serving/scheduler.hpp>

namespace gradus::detail {

/// A request that a worker runs. It is the very `generation` of a solo call, which is why it gives the same tokens;
/// only its calls of the model are made for it. Whatever it throws becomes its own answer.
template <class Device>
class job {
 public:
  using input_type = erased_input<Device>;

  job(const erased_model<Device>& model, scheduler<Device>& shared, request<Device>&& asked) noexcept
      : model_(model), shared_(shared), asked_(std::move(asked)), unread_(std::ssize(asked_.prompt)) {}
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job() = default;

  [[nodiscard]] cache_format format() const { return cache_format_of(asked_.options); }
  [[nodiscard]] const joint_call<input_type>& call() const noexcept { return call_; }

  /// Whether the model is now to read `call()`. A prompt is read in pieces, which are taken from `prefill_budget`.
  /// With a model that cannot read several inputs together, this is the whole step.
  bool begin_step(index_t& prefill_budget) noexcept {
    call_ = {};
    attempt([&] {
      if (shared_.closed()) fail_after_shutdown();
      if (!generation_) start();
      if (asked_.hooks.cancel.stop_requested()) return generation_->cancel();
      if (unread_ > 0 && prefill_budget <= 0) return;
      if (!std::exchange(begun_, true)) resume();
      const index_t count = runs_jointly() && reads_in_pieces() ? std::min(unread_, prefill_budget) : unread_;
      unread_ -= count;
      // After the last of several pieces, the next request waits a step, since it may be able to share them.
      const bool ends_pieces = count > 0 && unread_ == 0 && reused_ + count < std::ssize(asked_.prompt);
      prefill_budget = ends_pieces ? 0 : prefill_budget - count;
      if (!runs_jointly()) {
        generation_->step();
        after_step();
      } else if (unread_ > 0) {
        const std::vector<token_id> part(asked_.prompt.begin(), asked_.prompt.end() - unread_);
        call_ = {&piece_.emplace(input_type{sequences<Device>{part}, std::move(generation_->input().state)})};
      } else {
        call_ = {&generation_->input(), generation_->prepare().positions};
      }
    });
    return call_.input != nullptr;
  }

  void end_step(const logit_tensor<Device>& logits) noexcept {
    attempt([&] {
      if (piece_) {
        generation_->input().state = std::move(piece_->state);
        piece_.reset();
      } else {
        generation_->advance(logits);
        after_step();
      }
    });
  }

  /// After a joint call failed, which leaves no state and does not say who is at fault.
  void repeat_alone() noexcept {
    attempt([&] {
      call_.input->state = start_with(model_, call_.input->tokens.prompts(), asked_.options, shared_.cache()).state;
      end_step(model_.read_together(std::span<const joint_call<input_type>>(&call_, 1))[0]);
    });
  }

  /// Passes on the step's tokens, or the answer. After that the job is over, and this gives true.
  bool report() noexcept {
    std::optional<prefix> kept;
    attempt([&] {
      if (!generation_->done()) {
        if (!fresh_.empty()) asked_.channel->send(std::exchange(fresh_, {}));
        return;
      }
      if (stepped_) kept = prefix_to_keep();
      answer_ = answer{generation_->take()};
      answer_->value.statistics.tokens_reused = reused_;
    });
    if (!answer_) return false;
    // Whoever has the answer may count on the memory being free, and on the hooks being gone.
    piece_.reset();
    generation_.reset();
    asked_.hooks = {};
    shared_.release(asked_.reserved_bytes, std::exchange(kept, std::nullopt));
    try {
      asked_.channel->send(fresh_, std::move(answer_));
    } catch (...) {
      asked_.channel->send_current_failure();
    }
    return true;
  }

 private:
  using prefix = prefix_store::prefix;

  void attempt(const auto& work) noexcept {
    if (answer_) return;
    try {
      const fault_scope faults(Device::id);
      work();
    } catch (...) {
      answer_ = answer{.error = current_failure()};
    }
  }

  void start() {
    generation_hooks<Device> hooks = asked_.hooks;
    hooks.on_token = [this](const streamed_token& token) { fresh_.push_back(token); };
    generation_.emplace(model_, sequences<Device>{asked_.prompt}, asked_.options, std::move(hooks), shared_.cache());
  }

  /// Static shapes belong to one call, so such a request takes its steps alone.
  [[nodiscard]] bool has_own_shapes() const { return asked_.options.static_shapes.value_or(false); }
  /// So does one that reads its whole row at each step, which can then be cancelled.
  [[nodiscard]] bool runs_jointly() const {
    return model_.traits.reads_together && !has_own_shapes() && may_resume(asked_.options);
  }
  [[nodiscard]] bool reads_in_pieces() const {
    return model_.traits.measures_cache && model_.traits.resumes && may_resume(asked_.options) &&
           !model_.traits.has_encoder && !has_own_shapes();
  }

  /// Done as late as can be, so that requests which arrive together can share what the first of them has read.
  void resume() {
    if (!reads_in_pieces()) return;
    if (auto loan = shared_.borrow(model_, asked_.prompt, format())) {
      generation_->input().state = std::move(loan->state);
      reused_ = loan->length;
      unread_ -= reused_;
    }
  }

  void after_step() {
    if (!std::exchange(stepped_, true) && !generation_->done()) shared_.keep(prefix_to_keep());
  }

  /// The model has read all of the first row but its last token. A step that was cancelled has left no rows.
  std::optional<prefix> prefix_to_keep() {
    const input_type& input = generation_->input();
    if (!reads_in_pieces() || shared_.options().max_prefixes == 0 || input.tokens.size() == 0) return std::nullopt;
    const index_t length = prefix_store::whole_blocks(input.tokens.length(0) - 1);
    if (length == 0) return std::nullopt;
    const auto& rows = host_rows(input.tokens);
    const auto tokens = rows[0].tokens.first(length);
    return prefix{{tokens.begin(), tokens.end()},
                  format(),
                  model_.cache_bytes(length, format()),
                  model_.prefix_of(*input.state, length)};
  }

  const erased_model<Device>& model_;
  scheduler<Device>& shared_;
  request<Device> asked_;
  index_t unread_;  ///< Of the prompt's tokens.
  index_t reused_ = 0;
  bool begun_ = false;
  bool stepped_ = false;
  std::optional<generation<Device>> generation_;
  std::optional<input_type> piece_;  ///< The prompt so far, with the state, while that is not the whole of it.
  joint_call<input_type> call_{};
  std::vector<streamed_token> fresh_;
  std::optional<answer> answer_;
};

}  // namespace gradus::detail
