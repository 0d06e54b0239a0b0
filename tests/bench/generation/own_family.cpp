// Serves the lesson's family beside the built-in Llama. Usage: bench_own_family OLMO2 LLAMA [ROUNDS]
// The two folders should have one shape: same_shape.py makes the first from the second.

#include <iostream>

#include <gradus/serving.hpp>

#include "../../../examples/lessons/olmo2.hpp"
#include "taking_turns.hpp"

using namespace gradus;

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  register_family<olmo2>();
  const single_worker_backend own(auto_model<>::load(argv[1]), {.max_prefixes = 0});
  const single_worker_backend built_in(auto_model<>::load(argv[2]), {.max_prefixes = 0});
  const auto serving = [](const auto& backend) {
    return [&] {
      std::vector<ticket> tickets;
      tickets.reserve(16);
      for (token_id i = 0; i < 16; ++i)
        tickets.push_back(
            backend.submit(std::vector(16 + i, 20 + i), {.max_new_tokens = 32, .ignore_eos_token = true}));
      for (ticket& each : tickets) each.wait().value();
    };
  };
  std::cout << "the lesson's family / Llama: "
            << median_ratio(argc > 3 ? std::stoi(argv[3]) : 11, serving(own), serving(built_in)) << '\n';
}
