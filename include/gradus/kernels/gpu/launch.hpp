#pragma once

#include <gradus/runtime/command.hpp>

namespace gradus::detail {

/// `launch`, for a kernel that only a GPU has. One that states its `threads` gets a block of that many for each item.
/// It also says how many `resident_blocks` a processor should have registers for.
template <class Kernel>
void launch_on_gpu(device_id gpu, const Kernel& work) {
  if (work.size() > 0) submit(gpu, launcher_on<Kernel>(gpu), &work, sizeof work);
}

}  // namespace gradus::detail
