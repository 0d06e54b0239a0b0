#pragma once

#include <string>

#include <gradus/types/extents.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void fail_past_max_rank() {
  fail(failure_code::limit_exceeded, "a tensor has at most ", max_rank, " axes");
}

GRADUS_DEFINITION std::string exposed::to_string(const per_axis<index_t>& sizes) {
  std::string text = "[";
  for (const index_t size : sizes) {
    text =
        size == dynamic ? concat(text, text.size() > 1 ? ", ?" : "?") : concat(text, text.size() > 1 ? ", " : "", size);
  }
  return concat(text, "]");
}

}  // namespace gradus::detail
