// Usage: bench_bandwidth [THREADS [ROUNDS]]
// Prints how many GB a second can be read from memory: the best of several ways of reading.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <iostream>
#include <string>

#include <gradus/runtime/parallel.hpp>
#include <gradus/runtime/storage.hpp>

namespace {

using gradus::index_t;
using line [[gnu::vector_size(32)]] = std::uint64_t;

constexpr index_t count = (index_t{512} << 20) / sizeof(line);
std::atomic<std::uint64_t> sink;

template <int Streams, bool Prefetch>
double read_all(const line* data) {
  const auto begun = std::chrono::steady_clock::now();
  gradus::detail::parallel_for(count / Streams / 2, 64, [&](index_t begin, index_t end) {
    line sum{};
    for (index_t i = begin; i < end; ++i) {
      for (int stream = 0; stream < Streams; ++stream) {
        const line* next = data + stream * (count / Streams) + 2 * i;
        if (Prefetch) __builtin_prefetch(next + 64);
        sum += next[0] ^ next[1];
      }
    }
    sink += sum[0] + sum[1] + sum[2] + sum[3];
  });
  return count * sizeof(line) / std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count() / 1e9;
}

}  // namespace

int main(int argc, char** argv) {
  const gradus::thread_count threads(argc > 1 ? std::stoi(argv[1]) : 0);
  const auto memory = gradus::detail::storage_for<line>(gradus::cpu::id, count + 128);
  line* data = memory.data<line>();
  std::fill_n(data, count, line{1});
  const int rounds = argc > 2 ? std::stoi(argv[2]) : 8;
  double best = 0;
  for (const auto way :
       {read_all<1, false>, read_all<1, true>, read_all<2, true>, read_all<4, false>, read_all<4, true>}) {
    double seconds_for_each = 0;
    for (int round = 0; round < rounds; ++round) seconds_for_each += 1 / way(data) / rounds;
    best = std::max(best, 1 / seconds_for_each);
  }
  std::cout << best << '\n';
}
