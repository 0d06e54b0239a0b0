#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <gradus/runtime/command.hpp>
#include <gradus/runtime/device_state.hpp>
#include <gradus/runtime/storage.hpp>

namespace gradus::detail {

/// The kernels and copies that some code gave to `emulated` or to a GPU, to be run any number of times. Each replay
/// uses the same addresses, and the same values wherever the host supplied one. Memory that the code took or freed is
/// kept; whatever else it used must outlive the graph.
class graph {
 public:
  /// Runs `body` on the host, and nothing on the device.
  graph(device_id device, const std::function<void()>& body);

  void replay() const;

  /// Whether this thread may record one that no call has asked for.
  static inline thread_local bool may_record_unasked = true;

  /// The graph that this thread is recording for a device, or null.
  static graph* recording(device_id device) noexcept {
    return recording_ != nullptr && recording_->device_ == device ? recording_ : nullptr;
  }

  void add(launcher run, const void* kernel, std::size_t bytes);

  /// Of the temporaries that it holds.
  [[nodiscard]] std::size_t bytes() const noexcept { return memory_.bytes(); }

  /// Device memory that no replay writes to.
  std::byte* constant(std::size_t bytes) { return memory_.reserve(bytes); }

  /// The code that is being recorded, if any, has asked the host for a length that the next step will change.
  static void note_host_length(device_id device) noexcept {
    if (graph* target = recording(device)) target->has_host_length_ = true;
  }
  [[nodiscard]] bool has_host_length() const noexcept { return has_host_length_; }

 private:
  struct recording_scope {
    explicit recording_scope(graph* target) { recording_ = target; }
    recording_scope(const recording_scope&) = delete;
    recording_scope& operator=(const recording_scope&) = delete;
    ~recording_scope() { recording_ = nullptr; }
  };

  static device_id not_nested(device_id device);

  void run_commands() const;

  static inline thread_local graph* recording_ = nullptr;
  device_id device_;
  memory_hold memory_;
  std::vector<command> commands_;
  std::function<void()> captured_;
  bool has_host_length_ = false;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/graph.ipp>
#endif
