#include <unistd.h>

#include <algorithm>

#include <gradus/serving.hpp>
#include <gradus/tensor.hpp>

#include "support/catch.hpp"

TEST_CASE("usable_memory, and the cache's default limit within it") {
  const gradus::index_t bytes = gradus::usable_memory();
  CHECK((bytes > 0 && bytes <= ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)));
  CHECK(gradus::backend_options{}.max_cache_bytes == std::min(gradus::index_t{2} << 30U, bytes / 2));
  static_assert(gradus::backend_options{}.max_cache_bytes == gradus::index_t{2} << 30U);
}
