// Adds the family in olmo2.hpp, and serves it. Usage: own_family [MODEL]

#include <iostream>

#include <gradus/pipeline.hpp>
#include <gradus/serving.hpp>

#include "olmo2.hpp"

using namespace gradus;

int main(int argc, char** argv) {
  register_family<olmo2>();
  const pipeline<> loaded(argc > 1 ? argv[1] : "allenai/OLMo-2-0425-1B");
  const single_worker_backend backend(loaded.model());

  const auto answer = backend.submit(loaded.tokenizer().encode("Once upon a time"), {.max_new_tokens = 20}).wait();
  std::cout << (answer ? loaded.tokenizer().decode(answer->sequences[0][0].ids) : answer.error().what()) << '\n';
  return answer ? 0 : 1;
}
