// Times one tokenizer on one thread, for compare.py: bench_tokenizer PATH < texts that each end in a zero byte

#include <chrono>
#include <cstddef>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <gradus/text/tokenizer.hpp>

namespace {

using timer = std::chrono::steady_clock;

double seconds_since(timer::time_point start) { return std::chrono::duration<double>(timer::now() - start).count(); }

}  // namespace

int main(int argc, char** argv) try {
  const timer::time_point launch = timer::now();
  const auto tokenizer = gradus::tokenizer::load(argc > 1 ? argv[1] : ".");
  const double load_seconds = seconds_since(launch);

  std::ios::sync_with_stdio(false);
  std::vector<std::string> texts;
  for (std::string text; std::getline(std::cin, text, '\0');) texts.push_back(text);

  const timer::time_point start = timer::now();
  std::size_t token_count = 0;
  for (const std::string& text : texts) token_count += tokenizer.encode(text).size();
  const double encode_seconds = seconds_since(start);
  std::cout << load_seconds << ' ' << encode_seconds << ' ' << token_count << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
