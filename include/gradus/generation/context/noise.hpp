#pragma once

#include <cstdint>
#include <string_view>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/kernels/portable/decoding/selection.hpp>

namespace gradus {

/// `count` numbers for each row, uniform between 0 and 1 and never either. Like the noise of `sample` they depend only
/// on the seed and on the row's prompt, copy index and length, so a row gets the same in any batch. Draws for different
/// purposes are independent of each other and of `sample`.
template <class Device>
tensor<shape<dim<axis::batch>, dim<>>, float, Device> uniform_noise(const sequences<Device>& context,
                                                                    std::uint64_t seed, std::string_view purpose,
                                                                    index_t count = 1) {
  using namespace detail;
  std::uint64_t use = scramble(1);
  for (const char letter : purpose) use = scramble(use + static_cast<unsigned char>(letter));
  auto [noise, out] = uninitialised<tensor<shape<dim<axis::batch>, dim<>>, float, Device>>({context.size(), count});
  launch<Device>(uniform_noise_kernel{context.size(), count, view_of(context).states, seed, use, out});
  return noise;
}

}  // namespace gradus
