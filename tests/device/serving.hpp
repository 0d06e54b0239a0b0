#pragma once

#include <future>

#include <gradus/serving.hpp>

#include "fixtures.hpp"

/// The tickets of `submit(i)` for each i below `count`. The worker is held up until all are queued.
template <class Backend, class Submit>
std::vector<ticket> submit_together(const Backend& backend, std::size_t count, const Submit& submit) {
  using Device = typename Backend::device_type;
  std::promise<void> is_held, may_go;
  const std::future<void> held = is_held.get_future(), go = may_go.get_future();
  const auto hold = [&](const sequences<Device>& /*rows*/, scores<Device> candidates) {
    is_held.set_value();
    go.wait();
    return candidates;
  };
  ticket holder = backend.submit(ids{5}, {.max_new_tokens = 1}, {.processor = hold});
  held.wait();
  std::vector<ticket> tickets;
  tickets.reserve(count);
  for (std::size_t i = 0; i < count; ++i) tickets.push_back(submit(i));
  may_go.set_value();
  CHECK(holder.wait());
  return tickets;
}

inline generation_result answer_of(ticket& pending) {
  const result<generation_result> answer = pending.wait();
  if (!answer) throw failure(answer.error());
  return *answer;
}
