#pragma once

// Each engine runs in a process of its own. It answers each of these lines with the seconds that the work took:
//
//   reserve ROWS POSITIONS makes room for what follows, in an engine whose cache cannot grow
//   read ROWS LENGTH       reads new prompts, and chooses the first token of each
//   step COUNT             generates that many more
//   beams COUNT LENGTH N   searches with COUNT beams for exactly N tokens after one prompt
//   logits PATH ID...      writes the logits of every position, as float32

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace side {

using token_list = std::vector<std::int32_t>;

inline std::vector<token_list> prompts(int rows, int length) {
  std::vector<token_list> result(rows);
  for (int i = 0; i < rows * length; ++i) result[i / length].push_back(1000 + i * 37 % 20'000);
  return result;
}

template <class Engine>
void answer_lines(Engine& engine) {
  for (std::string line, command, path; std::getline(std::cin, line);) {
    std::istringstream words(line);
    if (words >> command && command == "logits") words >> path;
    const token_list numbers(std::istream_iterator<std::int32_t>(words), {});
    const auto begun = std::chrono::steady_clock::now();
    if constexpr (requires { &Engine::reserve; }) {
      if (command == "reserve") engine.reserve(numbers.at(0), numbers.at(1));
    }
    if (command == "read") engine.read(prompts(numbers.at(0), numbers.at(1)));
    if (command == "step") engine.step(numbers.at(0));
    if constexpr (requires { &Engine::search; }) {
      if (command == "beams") engine.search(numbers.at(0), prompts(1, numbers.at(1)), numbers.at(2));
    }
    if (command == "logits") {
      const std::vector<float> logits = engine.logits(numbers);
      std::ofstream(path, std::ios::binary)
          .write(reinterpret_cast<const char*>(logits.data()), std::ssize(logits) * std::streamsize{sizeof(float)});
    }
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count() << '\n' << std::flush;
  }
}

}  // namespace side
