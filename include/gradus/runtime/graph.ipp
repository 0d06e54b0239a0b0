#pragma once

#include <cstddef>
#include <functional>

#include <gradus/runtime/graph.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION graph::graph(device_id device, const std::function<void()>& body)
    : device_(device), memory_(not_nested(device)) {
  {
    const recording_scope scope(this);
    body();
  }
  memory_.close();
  if (device.kind == device_kind::gpu) captured_ = queue_of(device).capture([this] { run_commands(); });
}

GRADUS_DEFINITION void graph::replay() const {
  if (captured_) return captured_();
  ++emulated_tally.launches;
  run_commands();
}

GRADUS_DEFINITION void graph::add(launcher run, const void* kernel, std::size_t bytes) {
  commands_.emplace_back(run, kernel, bytes);
}

GRADUS_DEFINITION device_id graph::not_nested(device_id device) {
  if (recording_ != nullptr) fail(failure_code::unsupported, device, ": a graph is already being recorded");
  return device;
}

GRADUS_DEFINITION void graph::run_commands() const {
  for (const command& each : commands_) each.run(device_, each.kernel.data(), 1);
}

GRADUS_DEFINITION bool submit(device_id device, launcher run, const void* kernel, std::size_t bytes) {
  if (graph* target = graph::recording(device)) {
    target->add(run, kernel, bytes);
    return false;
  }
  if (lockstep* target = lockstep::adding(device)) {
    target->keep(run, kernel, bytes);
    return false;
  }
  run(device, kernel, 1);
  return true;
}

}  // namespace gradus::detail
