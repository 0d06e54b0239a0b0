#pragma once

#include <algorithm>

#include <gradus/kernels/portable/layers/attention.hpp>
#include <gradus/nn/state_layout.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION state_layout::state_layout(const cache_layout& alike) {
  if (alike.layers < 0)
    detail::fail(failure_code::invalid_argument, "kv_cache: a size is negative: ", alike.layers, " layers");
  for (index_t layer = 0; layer < alike.layers; ++layer) add_attention({alike.kv_heads, alike.head_size});
}

GRADUS_DEFINITION index_t state_layout::add_attention(const attention_layout& sizes) {
  using namespace detail;
  if (sizes.kv_heads < 0 || sizes.head_size < 0 || sizes.window < 0) {
    fail(failure_code::invalid_argument, "kv_cache: a size is negative: ", sizes.kv_heads, " heads of ",
         sizes.head_size, ", with a window of ", sizes.window);
  }
  auto& groups = core_.groups;
  auto group =
      std::find_if(groups.begin(), groups.end(), [&](const auto& each) { return each.window == sizes.window; });
  if (group == groups.end()) group = groups.insert(group, {sizes.window, 0});
  core_.attention.push_back({sizes, group - groups.begin(), group->elements});
  group->elements += sizes.kv_heads * 2 * round_up(sizes.head_size, panel_width) * block_length;
  return std::ssize(core_.attention) - 1;
}

GRADUS_DEFINITION index_t state_layout::add_recurrent(index_t floats) {
  using namespace detail;
  if (floats < 0) fail(failure_code::invalid_argument, "kv_cache: a size is negative: ", floats, " floats");
  auto& ends = core_.recurrent_ends;
  ends.push_back((ends.empty() ? 0 : ends.back()) + round_up(floats, panel_width));
  return std::ssize(ends) - 1;
}

}  // namespace gradus
