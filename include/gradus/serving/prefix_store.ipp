#pragma once

#include <algorithm>
#include <utility>

#include <gradus/serving/prefix_store.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION void prefix_store::add(prefix fresh) {
  const auto begins = [](const prefix& part, const prefix& whole) {
    return part.format == whole.format && part.tokens.size() <= whole.tokens.size() &&
           std::equal(part.tokens.begin(), part.tokens.end(), whole.tokens.begin());
  };
  if (std::any_of(prefixes_.begin(), prefixes_.end(), [&](const prefix& kept) { return begins(fresh, kept); })) return;
  prefixes_.remove_if([&](const prefix& kept) { return begins(kept, fresh); });
  prefixes_.push_front(std::move(fresh));
}

GRADUS_DEFINITION void prefix_store::trim(index_t count, index_t bytes) noexcept {
  for (auto kept = prefixes_.begin(); kept != prefixes_.end();) {
    if (count > 0 && kept->bytes <= bytes) {
      --count;
      bytes -= kept++->bytes;
    } else {
      kept = prefixes_.erase(kept);
    }
  }
}

}  // namespace gradus::detail
