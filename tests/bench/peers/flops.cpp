// Prints how many float32 GFLOP a second the given number of threads can do, in multiply-adds on registers alone.

#include <array>
#include <atomic>
#include <chrono>
#include <iostream>
#include <string>

#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/runtime/parallel.hpp>

#define GRADUS_SIMD_BODY "bench/peers/flops.inl"
#include <gradus/kernels/cpu/simd/for_each_isa.inl>

int main(int argc, char** argv) {
  using namespace gradus;
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  const thread_count chosen(threads);
  std::atomic<double> operations = 0;
  const auto begun = std::chrono::steady_clock::now();
  detail::parallel_for(threads, 1 << 20, [&](index_t /*begin*/, index_t /*end*/) {
    operations += detail::with_isa([](auto isa) { return multiply_and_add(isa, 50'000'000); });
  });
  std::cout << operations / std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count() / 1e9
            << '\n';
}
