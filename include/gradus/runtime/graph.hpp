#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

/// The kernels and copies that some code gave to `emulated` or to a GPU, to be run any number of times. Each replay
/// uses the same addresses, and the same values wherever the host supplied one. Memory that the code took or freed is
/// kept; whatever else it used must outlive the graph.
class graph {
 public:
  /// Runs `body` on the host, and nothing on the device.
  graph(device_id device, const std::function<void()>& body) : device_(device), memory_(not_nested(device)) {
    {
      const recording_scope scope(this);
      body();
    }
    memory_.close();
    if (device.kind == device_kind::gpu) captured_ = queue_of(device).capture([this] { run_commands(); });
  }

  void replay() const {
    if (captured_) return captured_();
    ++emulated_tally.launches;
    run_commands();
  }

  /// The graph that this thread is recording for a device, or null.
  static graph* recording(device_id device) noexcept {
    return recording_ != nullptr && recording_->device_ == device ? recording_ : nullptr;
  }

  void add(launcher run, const void* kernel, std::size_t bytes) {
    const auto* first = static_cast<const std::byte*>(kernel);
    commands_.push_back({run, {first, first + bytes}});
  }

  /// Device memory that no replay writes to.
  std::byte* constant(std::size_t bytes) { return memory_.reserve(bytes); }

 private:
  struct command {
    launcher run;
    std::vector<std::byte> kernel;
  };

  struct recording_scope {
    explicit recording_scope(graph* target) { recording_ = target; }
    recording_scope(const recording_scope&) = delete;
    recording_scope& operator=(const recording_scope&) = delete;
    ~recording_scope() { recording_ = nullptr; }
  };

  static device_id not_nested(device_id device) {
    if (recording_ != nullptr) fail(failure_code::unsupported, device, ": a graph is already being recorded");
    return device;
  }

  void run_commands() const {
    for (const command& each : commands_) each.run(device_, each.kernel.data());
  }

  static inline thread_local graph* recording_ = nullptr;
  device_id device_;
  memory_hold memory_;
  std::vector<command> commands_;
  std::function<void()> captured_;
};

/// Runs a kernel or a copy on `emulated` or a GPU, unless it is being recorded, and says whether it ran.
[[gnu::noinline]] inline bool submit(device_id device, launcher run, const void* kernel, std::size_t bytes) {
  if (graph* target = graph::recording(device)) {
    target->add(run, kernel, bytes);
    return false;
  }
  run(device, kernel);
  return true;
}

}  // namespace gradus::detail
