// Prints a hash of the logits of each tiny checkpoint in each format. Every processor with fused multiply-adds must
// print same_bits.txt. That shows sameness only: tests/models holds the values to transformers'.
// This is a plain program, so that it also builds for another processor. Usage: test_same_bits TESTS_FOLDER [NAME]...

#include <cstdint>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include <gradus/models.hpp>

namespace {

using namespace gradus;

/// FNV-1a
std::uint32_t hash_of(const std::vector<float>& values, std::uint32_t hash) {
  for (const std::byte byte : std::as_bytes(std::span(values)))
    hash = (hash ^ std::to_integer<std::uint32_t>(byte)) * 0x0100'0193U;
  return hash;
}

/// Of a long and a short prompt, and a step after them. The log-probabilities count too.
std::uint32_t hash_of(const std::filesystem::path& folder, const load_options& options, cache_format cache,
                      index_t length) {
  const auto model = auto_model<cpu>::load(folder, options);
  std::vector<token_id> prompt(std::min(length, model.position_limit().value_or(length) - 1));
  for (std::size_t i = 0; i < prompt.size(); ++i) prompt[i] = static_cast<token_id>(4 + i * 7 % 59);
  auto input = model.start({prompt, {5, 6, 7}}, {cache});
  std::uint32_t hash = 0x811C'9DC5;
  for (int step = 0; step < 2; ++step) {
    auto output = model(std::move(input));
    hash = hash_of(to_vector(log_softmax<axis::vocab>(output.logits)), hash_of(to_vector(output.logits), hash));
    input = {std::move(output.tokens), std::move(output.state)};
    input.tokens.append(full<per_batch<token_id>>({2}, 9));
  }
  return hash;
}

}  // namespace

int main(int argc, char** argv) try {
  using enum weight_format;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  std::cout << std::hex << std::setfill('0');
  for (const std::string& name : std::span(arguments).subspan(1)) {
    const std::filesystem::path folder = std::filesystem::path(arguments.at(0)) / name;
    const auto print = [&](const char* format, const load_options& options, cache_format cache, index_t length = 21) {
      std::cout << ' ' << format << '=' << std::setw(8) << hash_of(folder, options, cache, length);
    };
    std::cout << name;
    print("stored", {}, cache_format::f32, 270);
    if (!name.starts_with("api/")) {
      print("f32", {.weights = f32}, cache_format::f32);
      print("f16", {.weights = f16}, cache_format::f16);
      print("bf16", {.weights = bf16}, cache_format::fp8);
      print("bf16*bf16", {.activations = activation_format::bf16}, cache_format::f32);
      print("q8", {.weights = q8}, cache_format::f32);
      print("q6", {.weights = q6}, cache_format::f32);
      print("q4", {.weights = q4}, cache_format::f32);
    }
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
