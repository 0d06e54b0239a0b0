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

/// A request that a worker runs. It takes the very step of `generate`, which is why it gives the same tokens; only its
/// calls of the model are made for it. Whatever it throws becomes its own answer.
template <class Device>
class job {
 public:
  using input_type = erased_input<Device>;

  job(const erased_model<Device>& model, scheduler<Device>& shared, request<Device>&& asked) noexcept
      : model_(model), shared_(shared), asked_(std::move(asked)) {}
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job() = default;

  [[nodiscard]] index_t rows() const noexcept { return asked_.rows; }
  [[nodiscard]] cache_format format() const { return cache_format_of(generation_->plan().options); }
  [[nodiscard]] hidden_request hidden() const { return generation_->hidden(); }
  [[nodiscard]] const joint_call<input_type>& call() const noexcept { return call_; }

  /// Whether the model is now to read `call()`. The tokens of a prompt are taken from `prefill_budget`. For a request
  /// that cannot join the others, this is the whole step.
  bool begin_step(index_t& prefill_budget) noexcept {
    call_ = {};
    attempt([&] {
      if (shared_.closed()) fail_after_shutdown();
      if (!generation_) start();
      if (generation_->done() || (unread() > 0 && !show_more_of_prompt(prefill_budget))) return;
      if (runs_jointly()) {
        call_ = {&generation_->input(), unread() > 0 ? 1 : generation_->prepare().positions};
      } else {
        generation_->step();
        after_step();
      }
    });
    return call_.input != nullptr;
  }

  void end_step(const logit_tensor<Device>& logits) noexcept {
    attempt([&] {
      if (unread() > 0) return;
      generation_->finish(logits);
      after_step();
    });
  }

  /// Whether `end_step` can be split in two around a wait that others share.
  [[nodiscard]] bool selects_in_lockstep() const noexcept { return asked_.selects_on_device && unread() == 0; }

  void begin_selection(const logit_tensor<Device>& logits) noexcept {
    attempt([&] { generation_->finish(logits); });
  }

  /// `wait` throws what went wrong for this request on the device.
  void end_selection(const auto& wait) noexcept {
    attempt([&] {
      wait();
      generation_->take_delivery();
      after_step();
    });
  }

  /// After a joint call failed, which leaves no state and does not say who is at fault.
  void repeat_alone() noexcept {
    attempt([&] {
      call_.input->state = generation_->plan().start(model_, call_.input->tokens.prompts(), shared_.cache()).state;
      end_step(model_.read_together({&call_, 1}, keeping(hidden()))[0]);
    });
  }

  /// Passes on the step's tokens, or the answer. After that the job is over, and this gives true.
  bool report() noexcept {
    std::optional<prefix<Device>> kept;
    attempt([&] {
      if (generation_->done()) {
        kept = prefix_to_keep();
        answer_ = answer{generation_->result()};
      } else if (!fresh_.empty()) {
        asked_.channel->send(std::exchange(fresh_, {}));
      }
    });
    if (!answer_) return false;
    // Whoever has the answer may count on the memory being free, and on the hooks being gone.
    generation_.reset();
    asked_.plan.reset();
    shared_.release(asked_.reserved_bytes, std::exchange(kept, std::nullopt));
    try {
      asked_.channel->send(fresh_, std::move(answer_));
    } catch (...) {
      asked_.channel->send_current_failure();
    }
    return true;
  }

 private:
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
    generation_plan<Device>& plan = asked_.plan.value();
    plan.record.on_token = [this](const streamed_token& token) { fresh_.push_back(token); };
    generation_.emplace(model_, sequences<Device>{asked_.prompt}, std::move(plan), shared_.cache());
  }

  [[nodiscard]] index_t unread() const { return std::ssize(asked_.prompt) - shown_; }

  /// Static shapes belong to one call. A request that reads its whole row runs alone too, and can then be cancelled.
  [[nodiscard]] bool runs_jointly() const {
    const generation_plan<Device>& plan = generation_->plan();
    return model_.traits.reads_together && !plan.shapes && plan.step.use_cache &&
           (!hidden().any() ||
            (model_.traits.reads_hidden_together && (!hidden().whole_prompt || generation_->has_stepped())));
  }

  [[nodiscard]] bool shares_prefixes() const {
    return model_.traits.measures_cache && generation_->may_resume() && !generation_->plan().shapes;
  }

  /// Gives the input as much more of the prompt as the budget allows. The model reads only what is new to it.
  bool show_more_of_prompt(index_t& budget) {
    if (budget <= 0) return false;
    const bool is_first_piece = shown_ == 0;
    // As late as can be, so that requests which arrive together can share what the first of them has read.
    if (is_first_piece && shares_prefixes()) {
      auto loan = shared_.borrow(asked_.prompt, format());
      shown_ = loan.length;
      generation_->resume(std::move(loan));
    }
    const index_t count = runs_jointly() && shares_prefixes() ? std::min(unread(), budget) : unread();
    shown_ += count;
    // After the last of several pieces, the next request waits a step, since it may be able to share them.
    budget = unread() == 0 && !is_first_piece ? 0 : budget - count;
    if (unread() > 0 || !is_first_piece)
      generation_->input().tokens =
          sequences<Device>{std::vector(asked_.prompt.begin(), asked_.prompt.begin() + shown_)};
    return true;
  }

  void after_step() {
    if (!std::exchange(stepped_, true) && !generation_->done()) shared_.keep(prefix_to_keep());
  }

  [[nodiscard]] std::optional<prefix<Device>> prefix_to_keep() const {
    if (!shares_prefixes() || shared_.options().max_prefixes == 0) return std::nullopt;
    return generation_->prefix_to_keep(block_length);
  }

  const erased_model<Device>& model_;
  scheduler<Device>& shared_;
  request<Device> asked_;
  std::optional<generation<Device>> generation_;
  index_t shown_ = 0;  ///< How much of the prompt the model has been given.
  bool stepped_ = false;
  joint_call<input_type> call_{};
  std::vector<streamed_token> fresh_;
  std::optional<answer> answer_;
};

}  // namespace gradus::detail
