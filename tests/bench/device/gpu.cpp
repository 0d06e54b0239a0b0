// Usage: bench_gpu FOLDER BATCH PROMPT_LENGTH OPTIONS
// Prints the tokens a second of whole calls of `generate` on gpu<0>: the median of five, after one that warms up.

#include <algorithm>
#include <array>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include <gradus/models.hpp>

int main(int count, char** arguments) try {
  using namespace gradus;
  if (count != 5) throw std::invalid_argument("usage: bench_gpu FOLDER BATCH PROMPT_LENGTH OPTIONS");
  const auto model = auto_model<gpu<0>>::load(arguments[1]);
  std::vector prompts(std::stoul(arguments[2]), std::vector<token_id>(std::stoul(arguments[3])));
  for (token_id first = 10; auto& prompt : prompts) std::iota(prompt.begin(), prompt.end(), first++);

  std::array<double, 6> rates{};
  for (double& rate : rates) {
    rate = generate(model, sequences<gpu<0>>(prompts), parse_options(arguments[4])).statistics.tokens_per_second();
  }
  std::sort(rates.begin() + 1, rates.end());
  std::cout << rates[3] << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
