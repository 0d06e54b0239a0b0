#include "all_headers.hpp"

// The C library's names must not clash with ours.
#include <error.h>
#include <sys/select.h>
#include <unistd.h>

using namespace gradus;

per_batch<float, emulated> made_elsewhere();

/// Both files must see one pool and one set of counters.
int main() {
  const float last = select<axis::batch>(to<cpu>(made_elsewhere()), -1)();
  return last == 2 && emulated_counters().launches == 1 ? 0 : 1;
}
