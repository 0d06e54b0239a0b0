#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <gradus/kernels/portable/decoding/token_log.hpp>
#include <gradus/runtime/transfer.hpp>

namespace gradus::detail {

/// Holds up to `depth` steps on a device, each of `width` entries, until the host reads them.
class token_log {
 public:
  token_log(device_id device, index_t width, index_t depth)
      : device_(device),
        ring_(storage_for<logged_token>(device, width * depth)),
        cursors_(uploaded<std::int32_t>(device, std::vector<std::int32_t>(static_cast<std::size_t>(width)))),
        width_(width),
        depth_(depth) {}

  [[nodiscard]] log_view view() const {
    return {ring_.data<logged_token>(), cursors_.data<std::int32_t>(), width_, depth_};
  }

  /// The device has been given one more step.
  void count_step() noexcept { ++unread_; }

  /// Whether the log must be read before the next step. So the unread steps never wrap around.
  [[nodiscard]] bool full() const noexcept { return first_ + unread_ == depth_; }

  /// Waits for the device, and shows `visit` each step that it has not seen.
  void read(const auto& visit) {
    const index_t steps = std::exchange(unread_, 0);
    if (steps == 0) return;
    const logged_token* first = ring_.data<logged_token>() + std::exchange(first_, (first_ + steps) % depth_) * width_;
    on_host_.resize(static_cast<std::size_t>(steps * width_));
    download(device_, on_host_.data(), first, steps * width_ * index_t{sizeof(logged_token)});
    for (index_t step = 0; step < steps; ++step)
      visit(std::span(std::as_const(on_host_)).subspan(step * width_, width_));
  }

 private:
  device_id device_;
  storage ring_;
  storage cursors_;
  index_t width_, depth_;
  index_t first_ = 0;
  index_t unread_ = 0;
  std::vector<logged_token> on_host_;
};

}  // namespace gradus::detail
