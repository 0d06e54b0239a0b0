#pragma once

#include <cstddef>
#include <list>
#include <vector>

#include <gradus/runtime/command.hpp>
#include <gradus/runtime/storage.hpp>
#include <gradus/runtime/task_reference.hpp>

namespace gradus::detail {

/// Gives a device several independent pieces of work, such as the choice of a token for each of a backend's requests,
/// at about the cost of one. Their kernels are kept, and wherever several pieces have come to a kernel of one type,
/// those are a single launch, each with its own arguments. All their uploads are one, and so are their downloads.
///
/// A piece must not use what another writes, wait for the device, or run a graph.
class lockstep {
 public:
  /// For `emulated` or a GPU, and up to this many pieces.
  lockstep(device_id device, index_t pieces);
  lockstep(const lockstep&) = delete;
  lockstep& operator=(const lockstep&) = delete;
  ~lockstep();

  /// Runs `body` on the host, and keeps what it gives to the device.
  void add(task_reference<> body);

  /// Launches it all, and waits once. It gives each piece's own fault, and throws one of earlier work.
  std::vector<fault> finish();

  /// `piece(i)` for each i below `count`, on any device. They cannot fault, and nothing is waited for.
  static void for_each(device_id device, index_t count, task_reference<index_t> piece);

  /// The one to which this thread is adding a piece for a device, or null.
  static lockstep* adding(device_id device) noexcept {
    return adding_ != nullptr && adding_->device_ == device ? adding_ : nullptr;
  }

  // For the piece that is being added.
  void keep(launcher run, const void* kernel, std::size_t bytes);
  void upload(void* target, const void* source, index_t bytes);

  /// `target` is filled by `finish`.
  void download(void* target, const void* source, index_t bytes);

 private:
  struct piece {
    explicit piece(device_id device) : memory(device) {}

    memory_hold memory;  ///< What one piece has freed must not serve another.
    std::vector<command> commands;
    std::size_t launched = 0;

    [[nodiscard]] std::size_t left() const noexcept { return commands.size() - launched; }
  };

  /// A copy from the staged bytes, whose address on the device is not yet known.
  struct staged_upload {
    piece* owner;
    std::size_t command;
    copy_kernel copy;
    std::size_t offset;
  };

  void launch();

  /// Launches one kernel of the piece that has most left, with those of the others that are at the same type.
  bool launch_next();

  static inline thread_local lockstep* adding_ = nullptr;
  device_id device_;
  storage faults_;
  std::list<piece> pieces_;
  std::vector<std::byte> staged_;
  std::vector<staged_upload> uploads_;
  std::vector<copy_kernel> downloads_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/runtime/lockstep.ipp>
#endif
