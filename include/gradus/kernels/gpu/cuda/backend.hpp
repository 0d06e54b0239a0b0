#pragma once

// How a kernel reaches the stream: fused with its neighbours, through a library, as a block for each item, or as a
// thread for each item.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/kernels/gpu/cuda/block.hpp>
#include <gradus/kernels/gpu/cuda/libraries.hpp>
#include <gradus/kernels/gpu/kernel_list.hpp>

namespace gradus::detail {

class cuda_backend {
 public:
  static bool install() {
    open_gpu = [](int index) -> gpu_queue& { return cuda_queue::of(index); };
    gpu_kernels<cuda_backend>::install();
    return true;
  }

  template <class Kernel>
  static void run(device_id device, std::span<const Kernel> kernels) {
    cuda_queue& queue = cuda_queue::of(device.index);
    const cuda_queue::turn mine(queue);
    if constexpr (shares_launch<Kernel>) {
      if (kernels.size() > 1) return start_together(queue, kernels);
    }
    for (const Kernel& work : kernels) run_one(queue, work);
  }

 private:
  static constexpr int small_block = 128;
  static constexpr int row_block = 512;                     ///< A row may be a vocabulary.
  static constexpr index_t most_blocks = index_t{1} << 20;  ///< Past this many, each does several items.

  /// The kernels that `start_together` takes.
  template <class Kernel>
  static constexpr bool shares_launch =
      !fusable<Kernel> && !sized_block<Kernel> && !in_cublas<Kernel> && !in_cub<Kernel>;

  template <class Kernel>
  static void run_one(cuda_queue& queue, const Kernel& work) {
    if constexpr (fusable<Kernel>) {
      fuse(queue, work);
    } else if constexpr (sized_block<Kernel>) {
      const cudaLaunchConfig_t shape = shape_of(queue, work.size(), Kernel::threads);
      queue.check_retrying(launch_name, [&] { return launch(shape, run_alone<Kernel>, {work, work.size()}); });
    } else {
      if constexpr (in_cublas<Kernel>) {
        if (run_in_cublas(queue, work)) return;
      }
      start<Kernel>(queue, {{work, work.size()}, nullptr}, work.size(), 1);
    }
  }

  static void run_one(cuda_queue& queue, const copy_kernel& work) {
    queue.copy(work.target, work.source, static_cast<std::size_t>(work.bytes));
  }

  static void run_one(cuda_queue& queue, const activation_kernel& work) { fuse(queue, spread_out(work)); }

  static void run_one(cuda_queue& queue, const any_map_kernel<float>& work) {
    if (const auto same = as_affine(work)) return fuse(queue, *same);
    run_one<any_map_kernel<float>>(queue, work);
  }

  template <class Key>
  static void run_one(cuda_queue& queue, const sort_rows_kernel<Key>& work) {
    if (work.rows * work.length == 0) return;
    run_one(queue, positions_kernel{work.rows * work.length, work.length, work.order});
    sort_in_cub(queue, work);
  }

  /// What a queue holds back. Its kernels' temporaries are idle in the pool by now, so a launch that fails for want of
  /// memory cannot be tried again after freeing those.
  struct open_chain {
    cuda_queue* queue;
    std::shared_ptr<std::exception_ptr> failure;
    chain_builder kernels{};

    void operator()() noexcept try {
      kernels.finish([this]<class Kernel>(const Kernel& work) {
        const cudaLaunchConfig_t shape = shape_of(*queue, work.size(), Kernel::threads);
        queue->check(launch_name, launch(shape, run_alone<Kernel>, {work, work.size()}));
      });
    } catch (...) {
      *failure = std::current_exception();
    }
  };

  /// A chain has one thread's kernels. It ends at one that touches the program's own memory, which may not last.
  template <class Kernel>
  static void fuse(cuda_queue& queue, const Kernel& work) {
    const footprint touched = footprint_of(work);
    if (touched.cost == 0) return;
    auto* open = queue.held_back.target<open_chain>();
    if (open == nullptr || open->failure != queue.late_failure() || !open->kernels.add(work)) {
      static_cast<void>(queue.stream());
      open_chain fresh{&queue, queue.late_failure()};
      fresh.kernels.add(work);
      queue.held_back = std::move(fresh);
    }
    const auto is_foreign = [&](const row_memory& each) { return each.bytes > 0 && !queue.owns(each.first); };
    if (std::any_of(touched.memory.begin(), touched.memory.end(), is_foreign)) static_cast<void>(queue.stream());
  }

  /// Their arguments go by way of the workspace.
  template <class Kernel>
  static void start_together(cuda_queue& queue, std::span<const Kernel> kernels) {
    constexpr std::size_t most = 4096;
    for (std::size_t first = 0; first < kernels.size(); first += most) {
      std::vector<sized_kernel<Kernel>> all;
      index_t items = 1;
      for (const Kernel& work : kernels.subspan(first, std::min(most, kernels.size() - first)))
        items = std::max(items, all.emplace_back(sized_kernel<Kernel>{work, work.size()}).items);
      auto* const on_device = reinterpret_cast<sized_kernel<Kernel>*>(queue.workspace().data());
      queue.upload(on_device, all.data(), std::span(all).size_bytes());
      start<Kernel>(queue, {all.front(), on_device}, items, all.size());
    }
  }

  template <class Kernel>
  static void start(cuda_queue& queue, const kernel_choice<Kernel>& choice, index_t items, std::size_t count) {
    constexpr bool by_rows = std::derived_from<Kernel, row_kernel<Kernel>>;
    cudaLaunchConfig_t shape =
        by_rows ? shape_of(queue, items, row_block) : shape_of(queue, divide_up(items, small_block), small_block);
    shape.gridDim.y = static_cast<unsigned>(count);
    queue.check_retrying(launch_name, [&] {
      if constexpr (by_rows) {
        return launch(shape, run_in_blocks<row_block, Kernel>, choice);
      } else {
        return launch(shape, run_in_threads<Kernel>, choice);
      }
    });
  }

  static cudaLaunchConfig_t shape_of(cuda_queue& queue, index_t blocks, int threads) {
    cudaLaunchConfig_t shape{};
    shape.gridDim = dim3(static_cast<unsigned>(std::min(blocks, most_blocks)));
    shape.blockDim = dim3(static_cast<unsigned>(threads));
    shape.stream = queue.stream();
    return shape;
  }

  /// Not `<<<...>>>`, whose only status is the thread's last error. That may be from a call of the program's own.
  template <class Argument>
  static cudaError_t launch(const cudaLaunchConfig_t& shape, void (*entry)(Argument),
                            const std::type_identity_t<Argument>& argument) {
    static_assert(sizeof argument <= 4096, "older drivers take no more");
    return cudaLaunchKernelEx(&shape, entry, argument);
  }

  static constexpr const char* launch_name = "a kernel's launch";
};

inline const bool cuda_is_installed = cuda_backend::install();

}  // namespace gradus::detail
