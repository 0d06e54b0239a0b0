#pragma once

// A stand-in for CUDA, cuBLAS and CUB, under which a host compiler builds <gradus/cuda.hpp>'s own code. It has two
// GPUs.
//
// - A stream's work runs only when the host waits for it. At any other time the device's memory cannot be touched.
// - A call that breaks a documented rule fails, and so does the program in the end, even if that was ignored.
// - A block has all its threads, which run in a shuffled order from barrier to barrier. New memory holds NaNs.
// - Under GCC, each load and store of a kernel must lie in an allocation of the device, or in the kernel's own memory.
//
// This header has what tests can ask of it.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace mock {

struct event {
  enum kind_type { kernel, product, copy, upload, download, wait, allocation, instantiation, replay } kind;
  std::string_view name{};  ///< A kernel's has the type of its argument.
  std::size_t size = 0;     ///< A kernel's blocks, or else bytes.
  bool is_aligned = true;   ///< Whether a product's matrices have rows of whole 16 bytes, as tensor cores need.

  [[nodiscard]] bool is_launch() const { return kind == kernel || kind == product || kind == copy || kind == replay; }
};

/// While one lives, it is told of all that any thread asks of a GPU. What a capture takes in is left out.
class event_log {
 public:
  event_log();
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  ~event_log();

  /// Those since the last call.
  std::vector<event> take();
};

/// The next calls of a function give this status. The first `skipped` of them still succeed.
void inject(std::string_view function, int status, int times = 1, int skipped = 0);

/// The rules that have been broken. Taking them pardons them, and gives back a context that a kernel has ruined.
std::vector<std::string> take_violations();

/// Whether a kernel's loads and stores are checked.
bool checks_accesses();

/// Kernels and products are then only counted.
void skip_arithmetic(bool skips);

void set_free_memory(std::size_t bytes);
std::size_t allocated_bytes();

/// Streams, graphs, cuBLAS's handles and pinned memory.
std::size_t open_handles();

}  // namespace mock
