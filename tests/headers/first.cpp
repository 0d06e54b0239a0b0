#include "all_headers.hpp"

// As in a program that names it last, when the other headers have brought their definitions.
#include <gradus/compiled.hpp>

// The C library's names must not clash with ours.
#include <error.h>
#include <sys/select.h>
#include <unistd.h>

using namespace gradus;

// Nor may a user's unqualified call find our helpers through one of our types.
template <class X>
constexpr bool finds_helpers = requires(const X& x) { concat(x); };
static_assert(!finds_helpers<per_batch<float>> && !finds_helpers<extents> && !finds_helpers<sequences<>> &&
              !finds_helpers<top_k> && !finds_helpers<chain<bad_words, min_length, repetition_penalty>> &&
              !finds_helpers<repetition_penalty> && !finds_helpers<any_stop<>> && !finds_helpers<after_steps> &&
              !finds_helpers<gpt2<>> && finds_helpers<detail::array>);

per_batch<float, emulated> made_elsewhere();

/// Both files must see one pool and one set of counters.
int main() {
  const float last = select<axis::batch>(to<cpu>(made_elsewhere()), -1)();
  return last == 2 && emulated_counters().launches == 1 ? 0 : 1;
}
