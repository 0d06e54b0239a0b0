// API that is new in 0.2.0.

#include <gradus/pipeline.hpp>

#include "support/catch.hpp"

namespace api_0_2::caching {

using namespace gradus;

TEST_CASE("0.2: a pipeline keeps its last call's cache") {
  const pipeline<> speaker(GRADUS_TESTS_DIR "/parity/checkpoints/llama");
  cached_pipeline cached(speaker);
  CHECK(cached.complete({5, 6, 7}, {.max_new_tokens = 1}).statistics.tokens_reused == 0);
  const text_result next = cached.complete({5, 6, 8, 9}, {.max_new_tokens = 3}, {});
  CHECK(next.statistics.tokens_reused == 2);
  CHECK(next.first().ids == speaker.generate_from_ids({{5, 6, 8, 9}}, {.max_new_tokens = 3}).first().ids);
}

}  // namespace api_0_2::caching
