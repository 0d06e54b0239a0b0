#pragma once

#include <algorithm>
#include <utility>

#include <gradus/generation/loop/record_core.hpp>
#include <gradus/generation/options/options.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/runtime/transfer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION record_core::record_core(device_id device, std::span<const row_state> start,
                                           const strategy_traits& declared, record_options asked)
    : traits(declared),
      options(std::move(asked)),
      account(std::ssize(start), traits, checked_top_logprobs(options.top_logprobs), options.on_token),
      device_(device),
      start_(start.begin(), start.end()) {
  for (const row_state& row : start) statistics.tokens_in += row.prompt_length;
}

GRADUS_DEFINITION log_tokens_kernel record_core::log_for(index_t entries, index_t rows) {
  if (entries != entries_ || rows != rows_) {
    read();
    index_t steps = 1;
    for (const row_state& row : start_) steps = std::max(steps, tokens_left(row.length, row.generated()) - steps_);
    // The host's clock says nothing of a device that it runs ahead of.
    depth_ = options.runs_ahead && !options.max_time && device_ != cpu::id ? std::min<index_t>(steps, 4096) : 1;
    entries_ = entries;
    rows_ = rows;
    first_unread_ = 0;
    ring_ = storage_for<logged_token>(device_, depth_ * entries * (1 + options.top_logprobs));
    cursors_ = uploaded<std::int32_t>(device_, std::vector<std::int32_t>(static_cast<std::size_t>(entries)));
  }
  return {
      entries, options.top_logprobs, depth_, ring_.data<logged_token>(), cursors_.data<std::int32_t>(), {}, 0, nullptr,
      nullptr};
}

GRADUS_DEFINITION void record_core::count_step() {
  ++statistics.iterations;
  ++steps_;
  // A full ring is read at once, so the unread steps never wrap around.
  if (first_unread_ + ++unread_ == depth_ || steps_ >= steps_to_first_limit()) read();
  if (steps_ == 1) statistics.time_to_first_token = elapsed();
}

GRADUS_DEFINITION void record_core::read() {
  const index_t steps = std::exchange(unread_, 0);
  if (steps == 0) return;
  const index_t width = entries_ * (1 + options.top_logprobs);
  const logged_token* first = ring_.data<logged_token>() + first_unread_ * width;
  first_unread_ = (first_unread_ + steps) % depth_;
  on_host_.resize(static_cast<std::size_t>(steps * width));
  const index_t bytes = steps * width * index_t{sizeof(logged_token)};
  if (lockstep* together = lockstep::adding(device_)) {
    together->download(on_host_.data(), first, bytes);
    undelivered_ = steps;
    return;
  }
  download(device_, on_host_.data(), first, bytes);
  take_down(steps);
}

GRADUS_DEFINITION void record_core::take_delivery() {
  take_down(std::exchange(undelivered_, 0));
  if (steps_ == 1) statistics.time_to_first_token = elapsed();
}

GRADUS_DEFINITION void record_core::take_down(index_t steps) {
  auto next = on_host_.begin();
  for (index_t step = 0; step < steps && !account.done(); ++step) {
    step_.clear();
    alternatives_.clear();
    for (index_t i = 0; i < entries_; ++i) {
      const logged_token& entry = *next++;
      step_.push_back({entry.parent, entry.token, entry.logprob, static_cast<finish_reason>(entry.reason), entry.score,
                       entry.group});
      for (index_t k = 0; k < options.top_logprobs; ++k, ++next) alternatives_.push_back({next->token, next->logprob});
    }
    account.add(step_, rows_, alternatives_);
  }
}

GRADUS_DEFINITION index_t record_core::tokens_left(index_t length, index_t generated) const {
  return std::min(options.new_tokens_bound.value_or(no_limit) - generated,
                  options.length_bound.value_or(no_limit) - length);
}

GRADUS_DEFINITION generation_result record_core::finish() {
  read();
  account.finish(interruption() == finish_reason::none ? finish_reason::length : interruption());
  generation_result whole{account.results(), options.seed, statistics};
  for (std::size_t prompt = 0; prompt < start_.size(); ++prompt) {
    for (generated_sequence& sequence : whole.sequences[prompt]) {
      whole.statistics.tokens_out += std::ssize(sequence.ids);
      if (options.seed) sequence.seed = *options.seed + static_cast<std::uint64_t>(start_[prompt].seed_offset);
    }
  }
  whole.statistics.duration = elapsed();
  return whole;
}

GRADUS_DEFINITION double record_core::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - begun_).count();
}

GRADUS_DEFINITION finish_reason record_core::interruption() const {
  if (steps_ > 0 && options.max_time && elapsed() >= *options.max_time) return finish_reason::time;
  return options.cancel.stop_requested() ? finish_reason::cancelled : finish_reason::none;
}

GRADUS_DEFINITION index_t record_core::steps_to_first_limit() const {
  index_t steps = no_limit;
  for (index_t prompt = 0; prompt < std::ssize(start_); ++prompt) {
    if (account.is_running(prompt))
      steps = std::min(steps, tokens_left(start_[prompt].length, start_[prompt].generated()));
  }
  return steps;
}

}  // namespace gradus::detail
