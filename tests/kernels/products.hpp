#pragma once

// Products with packed weights of every format.

#include <array>
#include <utility>

#include <gradus/kernels/cpu/linear.hpp>
#include <gradus/kernels/weights/packing.hpp>

#include "checks.hpp"

namespace kernel_checks {

template <class Block>
struct layer {
  packed_weights packed;
  values bias;
  activation_format activations;

  layer(values weights, index_t inputs, weight_format format, activation_format of_inputs = activation_format::f32,
        const values& importance = {})
      : bias(normal(std::ssize(weights) / inputs, 1)), activations(of_inputs) {
    const array matrix{
        {}, reinterpret_cast<std::byte*>(weights.data()), dtype::f32, cpu::id, {std::ssize(bias), inputs}, {inputs, 1}};
    packed = pack({&matrix, 1}, format, {}, importance);
  }

  [[nodiscard]] linear_kernel<Block> on(const float* x, index_t rows) const {
    return {x, packed.as<Block>(), bias.data(), nullptr, rows, activations};
  }
};

inline double relative_error(const values& actual, const values& expected) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    errors += std::pow(actual[i] - expected[i], 2);
    squares += std::pow(expected[i], 2);
  }
  return std::sqrt(errors / squares);
}

/// The portable kernel does not round activations to bytes, which moves normal ones by about a hundredth.
template <class Block>
void check_linear(const char* name, weight_format format, activation_format activations = activation_format::f32) {
  constexpr index_t rows = 19;
  for (const auto& [outputs, inputs] : {std::pair<index_t, index_t>{1, 1}, {33, 7}, {50, 64}, {96, 331}, {40, 2200}}) {
    values importance = normal(inputs, 4);
    for (float& each : importance) each = std::exp(each / 8);
    const layer<Block> random(normal(outputs * inputs, 2), inputs, format, activations, importance);
    const values x = normal(rows * inputs, 3);
    const values whole = simd(random.on(x.data(), rows), rows * outputs);
    const values expected = portable(random.on(x.data(), rows), rows * outputs);
    check(Block::has_factors ? relative_error(whole, expected) < 0.01 : close(whole, expected, 2e-4F), name, "product",
          outputs, inputs);
    if constexpr (std::same_as<Block, q8_block>) {
      linear_kernel<Block> refined = random.on(x.data(), rows);
      refined.bias = nullptr;
      refined.refines = true;
      check(relative_error(simd(refined, refined.size()), portable(refined, refined.size())) < 1e-4, "refining",
            inputs);
    }
    for (index_t few = 1; few < rows; ++few) {
      const values part = simd(random.on(&x[(rows - few) * inputs], few), few * outputs);
      check(std::equal(part.rbegin(), part.rend(), whole.rbegin()), name, "same bits with rows:", few);
    }
  }

  const layer<Block> small(normal(index_t{2} * 128, 5), 128, format, activations);
  check(simd(small.on(values(128).data(), 1), 2) == small.bias, name, "of zeros");
  for (const float poison : {NAN, INFINITY}) {
    values x(std::size_t{2} * 128, 1);
    x[77] = poison;
    const values result = simd(small.on(x.data(), 2), 4);
    check(!std::isfinite(result[0]) && std::isfinite(result[2]), name, "keeping", poison, "to its row");
  }
}

/// Weights and activations that are the same once turned, and as large as they can be, are where a sum of 16 bits
/// would overflow or saturate. Either would be wrong by far more than rounding is.
template <class Block>
void check_extremes(const char* name, weight_format format) {
  constexpr index_t patterns = 12;
  values turned;
  for (index_t pattern = 0; pattern < patterns; ++pattern) {
    const std::array<bool (*)(int), patterns / 2> is_large{[](int) { return true; },
                                                           [](int i) { return i % 16 == 0; },
                                                           [](int i) { return i == 5; },
                                                           [](int i) { return i == 3 || i == 19; },
                                                           [](int i) { return i % 16 < 4 && i < 32; },
                                                           [](int i) { return i < 16; }};
    for (int i = 0; i < turn_length; ++i)
      turned.push_back(!is_large[pattern / 2](i) ? 0.0F : pattern % 2 == 0 ? 1.0F : -1.0F);
  }
  // Equal importance makes the factors the same for any weights.
  const values equal(turn_length, 1);
  const layer<Block> any(equal, turn_length, format, activation_format::f32, equal);
  values rows, weights;
  for (auto first = turned.begin(); first != turned.end(); first += turn_length) {
    std::array<float, turn_length> block;
    std::copy_n(first, turn_length, block.begin());
    turn(block);
    for (int i = 0; i < turn_length; ++i) {
      const float factor = any.packed.template as<Block>().factors()[i];
      rows.push_back(block[i] / turn_length / factor);
      weights.push_back(block[i] * factor);
    }
  }
  const layer<Block> extreme(weights, turn_length, format, activation_format::f32, equal);
  const values actual = simd(extreme.on(rows.data(), patterns), patterns * patterns);
  const values expected = portable(extreme.on(rows.data(), patterns), patterns * patterns);
  check(close(actual, expected, 0.02F) && std::fabs(expected[0] - extreme.bias[0] - turn_length) < 1, name,
        "at its extremes");
}

/// With activations in bf16, each output is a chain of fused multiply-adds, input by input.
inline void check_bits_of_bf16_products() {
  constexpr index_t inputs = 301;
  constexpr index_t outputs = 40;
  const values weights = normal(outputs * inputs, 6);
  const values x = normal(inputs, 7);
  const layer<bf16_block> random(weights, inputs, weight_format::bf16, activation_format::bf16);
  values expected = random.bias;
  for (index_t i = 0; i < outputs * inputs; ++i)
    expected[i / inputs] = std::fma(float{bf16(x[i % inputs])}, float{bf16(weights[i])}, expected[i / inputs]);
  check(simd(random.on(x.data(), 1), outputs) == expected, "the bits of products in bf16");
}

inline void check_products() {
  check_linear<f32_block>("f32", weight_format::f32);
  check_linear<f16_block>("f16", weight_format::f16);
  check_linear<bf16_block>("bf16", weight_format::bf16);
  check_linear<bf16_block>("bf16 by bf16", weight_format::bf16, activation_format::bf16);
  check_linear<q8_block>("q8", weight_format::q8);
  check_linear<q6_block>("q6", weight_format::q6);
  check_linear<q4_block>("q4", weight_format::q4);
  check_extremes<q8_block>("q8", weight_format::q8);
  check_extremes<q6_block>("q6", weight_format::q6);
  check_extremes<q4_block>("q4", weight_format::q4);
  check_bits_of_bf16_products();
}

}  // namespace kernel_checks
