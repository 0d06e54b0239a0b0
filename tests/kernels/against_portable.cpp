// Runs every SIMD kernel beside the portable one. This is a plain program, so that it also builds for another
// processor, where Catch2 is not installed. Usage: test_kernels [the instruction set that must be in use]

#include <iostream>
#include <memory>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include <gradus/kernels/cpu/attention.hpp>
#include <gradus/kernels/cpu/experts.hpp>
#include <gradus/kernels/cpu/float_map.hpp>
#include <gradus/kernels/cpu/instruction_set.hpp>
#include <gradus/kernels/cpu/layers.hpp>
#include <gradus/kernels/cpu/matmul.hpp>
#include <gradus/kernels/cpu/recurrent.hpp>
#include <gradus/kernels/cpu/rows.hpp>
#include <gradus/kernels/cpu/selection.hpp>
#include <gradus/kernels/cpu/simd/dispatch.hpp>
#include <gradus/kernels/gpu/fusion/layers.hpp>

#include "checks.hpp"
#include "products.hpp"

namespace {

using namespace kernel_checks;

template <class T>
void check_attention(const char* name, index_t heads, index_t size) {
  constexpr index_t length = 300;
  constexpr index_t queries = 13;
  const index_t block_size = 2 * round_up(size, panel_width) * block_length;
  std::vector<T> memory(divide_up(length, block_length) * block_size);
  std::vector<std::byte*> blocks;
  for (index_t i = 0; i < std::ssize(memory); i += block_size)
    blocks.push_back(reinterpret_cast<std::byte*>(&memory[i]));
  const std::int32_t lengths = length;
  const cache_view<T> cache{blocks.data(), std::ssize(blocks), &lengths, 0, 1, size};
  const std::vector<std::int32_t> rows(length);
  std::vector<std::int32_t> positions(length);
  std::iota(positions.begin(), positions.end(), 0);
  const values data = normal(2 * length * size, 4);
  run_on_cpu(cache_write_kernel<T>{
      cache, {length, rows.data(), positions.data()}, {data.data(), size}, {&data[length * size], size}});

  const values asked = normal(queries * heads * size, 5);
  const values bias = normal(heads * 9, 6);
  for (const index_t first : {0, 250, 287}) {
    for (const index_t window : {0, 70}) {
      const attention_task task{{queries, rows.data(), &positions[first]},
                                {asked.data(), heads * size},
                                heads,
                                0.3F,
                                first != 287,
                                window,
                                window > 0 ? bias.data() : nullptr,
                                4,
                                nullptr,
                                first == 250 ? 2.0F : 0.0F,
                                first == 0 ? bias.data() : nullptr};
      attention_kernel<T> work{task, cache};
      const values whole = simd(work, std::ssize(asked));
      check(close(whole, portable(work, std::ssize(asked)), 1e-5F), name, "attention at", first, window);
      work.tokens.count = 1;
      const values alone = simd(work, heads * size);
      check(std::equal(alone.begin(), alone.end(), whole.begin()), name, "attention of one token at", first, window);
    }
  }
}

/// Two tokens of one row, and then one of another, which starts from a state that it leaves as it is.
void check_recurrent_layers(index_t size) {
  const std::array<std::int32_t, 3> rows{0, 0, 1};
  const std::array<std::int32_t, 3> positions{0, 1, 7};
  const values x = normal(std::max<index_t>(40, 8 * size), 9);
  const index_t floats = 10 * size;
  const auto results = [&](auto work, const auto& run) {
    values states = normal(3 * floats, 10);
    const auto block = [&](index_t i) { return reinterpret_cast<std::byte*>(&states[i * floats]); };
    std::array<recurrent_row, 2> paths;
    paths[0].add(2, block(0));
    paths[1].add(7, block(1));
    paths[1].add(8, block(2));
    work.state = {{3, rows.data(), positions.data()}, paths.data(), 0};
    values all = run(work, work.size());
    all.insert(all.end(), states.begin(), states.end());
    return all;
  };
  const convolution_kernel convolve{{}, size, 4, {x.data(), size}, &x[1], &x[2], nullptr};
  check(close(results(convolve, simd<convolution_kernel>), results(convolve, portable<convolution_kernel>), 1e-5F),
        "convolution", size);
  const delta_rule_kernel recur{{},         1,          5,      2, size, {x.data(), 5}, {&x[1], 5}, {&x[2], 2 * size},
                                {&x[3], 2}, {&x[4], 2}, nullptr};
  check(close(results(recur, simd<delta_rule_kernel>), results(recur, portable<delta_rule_kernel>), 1e-4F),
        "delta rule", size);
}

void check_mxfp4_experts(index_t tokens) {
  constexpr index_t inputs = 64;
  constexpr index_t outputs = 37;
  std::mt19937 engine(11);
  const index_t count = packed_matrix<mxfp4_block>{nullptr, inputs, outputs}.block_count();
  std::vector<mxfp4_block> blocks(3 * count);
  for (mxfp4_block& block : blocks) {
    for (auto& plane : block.planes) std::generate(plane.begin(), plane.end(), std::ref(engine));
    std::generate(block.exponents.begin(), block.exponents.end(), [&] { return 122 + engine() % 4; });
  }
  const auto matrix = [&](index_t i) { return reinterpret_cast<const std::byte*>(&blocks[i * count]); };
  const std::array matrices{matrix(0), matrix(1), matrix(2)};
  std::vector<std::int32_t> ids(2 * tokens);
  std::generate(ids.begin(), ids.end(), [&] { return engine() % 3; });
  const values x = normal(tokens * inputs, 12);
  const values bias = normal(3 * outputs, 13);
  const expert_kernel<packed_matrix<mxfp4_block>> work{
      {2 * tokens, 2, 3, inputs, outputs, x.data(), ids.data(), matrices.data(), bias.data(), nullptr}};
  const values products = simd(work, work.size());
  check(close(products, portable(work, work.size()), 1e-5F), "experts in MXFP4", tokens);
  const mix_kernel mix{tokens, 2, outputs, products.data(), x.data(), nullptr};
  check(close(simd(mix, mix.size()), portable(mix, mix.size()), 1e-5F), "mixing experts", tokens);
}

struct block_of_one {
  static constexpr index_t size = 1;
  static index_t rank() { return 0; }
};

void check_saturation_in_a_block() {
  std::vector<f16> block(2 * block_length * panel_width);
  auto* start = reinterpret_cast<std::byte*>(block.data());
  const std::int32_t zero = 0;
  const values given{1e6F, -1e6F};
  const cache_write_kernel<f16> work{{&start, 1, &zero, 0, 1, 1}, {1, &zero, &zero}, {given.data(), 1}, {&given[1], 1}};
  run_rows(block_of_one{}, work, {0, 1});
  check(*work.cache.keys(0, 0, 0) == 65'504.0F && *work.cache.values(0, 0, 0) == -65'504.0F,
        "saturating in a thread block");
}

void check_rows(index_t length) {
  const values x = normal(length, 7);
  const values y = normal(length, 8);
  for (const bool centre : {false, true}) {
    const norm_kernel work{1, length, {x.data(), length}, y.data(), centre ? x.data() : nullptr, nullptr, 0.1F, centre};
    check(close(simd(work, length), portable(work, length), 1e-5F), "norm", length);
  }
  for (const auto function : {activation::relu, activation::gelu, activation::gelu_tanh, activation::silu}) {
    const activation_kernel work{1, length, {x.data(), length}, {y.data(), length}, nullptr, function};
    check(close(simd(work, length), portable(work, length), 1e-5F), "activation", static_cast<int>(function), length);
  }

  const values heads = normal(4 * length, 9);
  const rotate_kernel rotate{1, 2, 2 * length, length - length / 8, {heads.data(), 0}, x.data(), y.data(), nullptr};
  check(close(simd(rotate, 4 * length), portable(rotate, 4 * length), 1e-5F), "rotation", length);

  const auto loops = [&]<class Loops>(Loops /*kind*/) {
    values all(4 * length);
    std::vector<std::int32_t> ids(length);
    all.push_back(static_cast<float>(Loops::best(x.data(), length)));
    all.push_back(static_cast<float>(Loops::least(x.data(), length)));
    all.push_back(static_cast<float>(Loops::mass(x.data(), length, 1.0F, 0.7F, all.data())));
    Loops::affine(x.data(), length, 1.0F, 0.7F, 2.0F, &all[length]);
    all.push_back(static_cast<float>(Loops::keep(x.data(), nullptr, 5, length, 0.5F, &all[2 * length], ids.data())));
    std::ranges::copy(ids, &all[3 * length]);
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
      gumbel_max state{{x.data(), nullptr, length}, {seed, 9}, 0.8};
      find_gumbel_max(Loops{}, state);
      all.push_back(static_cast<float>(state.leader));
    }
    return all;
  };
  check(close(loops(simd_loops{}), loops(plain_loops{}), 1e-5F), "loops", length);
}

/// Floats of every exponent and both signs, many of ordinary size, and those at which functions have their edges.
values all_kinds(unsigned seed) {
  values result = normal(20'000, seed);
  std::mt19937 engine(seed);
  for (std::size_t i = 0; i < 10'000; ++i) result[i] *= 30;
  for (int i = 0; i < 10'000; ++i) result.push_back(bits_as<float>(static_cast<std::uint32_t>(engine())));
  const values edges{0,      -0.0F,   1,        -1,     2,      3,        -3,        0.5F,
                     65'520, 0x1p31F, -0x1p31F, 1e-45F, 88.72F, infinity, -infinity, NAN};
  for (std::size_t i = 0; i < edges.size() * edges.size(); ++i)
    result.push_back(edges[(seed % 2 == 0 ? i : i / edges.size()) % edges.size()]);
  result.push_back(1);  // Past the last whole vector.
  return result;
}

/// Against the C library in double, within so many units in the last place of a float.
template <class Function, class Out = float>
void check_function(const char* name, double units = 0) {
  const values a = all_kinds(1), b = all_kinds(2);
  const index_t count = std::ssize(a);
  const auto result = std::make_unique<Out[]>(a.size());  // NOLINT(modernize-avoid-c-arrays): `Out` may be bool.
  const float_map work{float_loop_for<Function, Out>(),
                       result.get(),
                       sizeof(Out),
                       {elements_of<float>{a.data()}, elements_of<float>{b.data()}}};
  visit_floats(&work, {{}, {1, 1, 1}, count, 0, true});

  for (index_t i = 0; i < count; ++i) {
    double expected = 0;
    if constexpr (std::invocable<Function, double>) {
      expected = convert<Out>(static_cast<float>(Function{}(double{a[i]})));
    } else {
      expected = convert<Out>(static_cast<float>(Function{}(double{a[i]}, double{b[i]})));
    }
    const double actual = result[i];
    const double unit = std::ldexp(1.0, std::max(std::ilogb(expected), -126) - 23);
    // A sigmoid underflows early, as the portable one does in float.
    const double slack = std::same_as<Function, functions::sigmoid> ? 3e-39 : 0;
    const bool near =
        std::isfinite(expected) ? std::fabs(actual - expected) <= units * unit + slack : actual == expected;
    if (!near && !(std::isnan(actual) && std::isnan(expected))) return check(false, name, a[i], b[i], actual, expected);
  }
}

void check_functions() {
#define CHECK_FUNCTION(name, ...) check_function<functions::name>(#name, __VA_ARGS__)
  CHECK_FUNCTION(minimum, 0);
  CHECK_FUNCTION(maximum, 0);
  CHECK_FUNCTION(relu, 0);
  CHECK_FUNCTION(floor, 0);
  CHECK_FUNCTION(sqrt, 0);
  CHECK_FUNCTION(rsqrt, 1);
  CHECK_FUNCTION(exp, 1);
  CHECK_FUNCTION(log, 1);
  CHECK_FUNCTION(log1p, 1);
  CHECK_FUNCTION(tanh, 3);
  CHECK_FUNCTION(sigmoid, 3);
  CHECK_FUNCTION(softplus, 3);
  CHECK_FUNCTION(erf, 2);
  CHECK_FUNCTION(pow, 3);
#undef CHECK_FUNCTION
  check_function<functions::less_equal, bool>("less_equal");
  check_function<functions::not_equal, bool>("not_equal");
  check_function<functions::isfinite, bool>("isfinite");
  check_function<functions::identity, std::int32_t>("a cast to int32");
  check_function<functions::identity, f16>("a cast to f16");
  check_function<functions::identity, bf16>("a cast to bf16");
}

/// Of a matrix of 37 rows, as it lies and transposed.
void check_sums_and_products(index_t length) {
  const values x = normal(37 * length, 9);
  const reduce_kernel<functions::add, float> rows{{37, length}, x.data(), nullptr, 0, 3, 0};
  const reduce_kernel<functions::minimum, float> columns{{length, 37}, x.data(), nullptr, HUGE_VAL, 1, length};
  check(close(simd(rows, 37), portable(rows, 37), 1e-6F), "sums of rows", length);
  check(simd(columns, length) == portable(columns, length), "least of columns", length);

  const strided_walk<2> once{{1}, {extents{0}, extents{0}}};
  for (const index_t count : {1, 3}) {
    for (const matmul_kernel<float>& work :
         {matmul_kernel<float>{x.data(), x.data(), nullptr, once, count, length, 37, 1, length},
          matmul_kernel<float>{x.data(), x.data(), nullptr, once, count, 12, length, length, 1}}) {
      check(close(simd(work, work.size()), portable(work, work.size()), 1e-4F), "matmul", count, work.depth, length);
    }
  }
}

/// Every item is visited once, by any number of threads, and a loop that throws leaves the helpers ready for the next.
void check_helper_threads(int threads) {
  const thread_count chosen(threads);
  with_helper_threads(threads, [&] {
    for (index_t count = 0; count < 300; ++count) {
      std::vector<int> visits(count);
      bool thrown = false;
      try {
        parallel_for(count, 1 << 20, [&](index_t begin, index_t end) {
          if (count % 7 == 3 && end == count) throw std::range_error("the last piece");
          parallel_for(end - begin, 1, [&](index_t from, index_t to) {
            for (; from < to; ++from) ++visits[begin + from];
          });
        });
      } catch (const std::range_error&) {
        thrown = true;
      }
      check(count % 7 == 3 ? thrown : visits == std::vector<int>(count, 1), "a loop of", count, "on threads:", threads);
    }
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view isa = isa_names[static_cast<std::size_t>(chosen_isa())];
  check(argc < 2 || isa == argv[1], "choosing the instruction set:", isa);
  check(isa.starts_with(instruction_set()) || (isa == "avxvnni" && instruction_set() == "avx2"), "naming it");
  check_products();
  check_attention<float>("f32", 1, 64);
  check_attention<f16>("f16", 3, 128);
  check_attention<fp8>("fp8", 7, 20);
  for (const index_t size : {3, 64, 75, 600}) check_recurrent_layers(size);
  for (const index_t tokens : {1, 7, 30}) check_mxfp4_experts(tokens);
  check_saturation_in_a_block();
  for (const index_t length : {1, 15, 64, 1037}) check_rows(length);
  check_functions();
  for (const index_t length : {15, 64, 1037}) check_sums_and_products(length);
  for (const int threads : {1, 2, 5, 70}) check_helper_threads(threads);
  std::cout << isa << ": " << failures << " failures\n";
  return failures == 0 ? 0 : 1;
}
