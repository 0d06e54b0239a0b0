// gradus's side of compare.py. It answers each line that it reads with the least time of one call, in seconds, and a
// checksum of the result. Usage: bench_tensor ROWS COLUMNS DEPTH OPERATION

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <gradus/tensor.hpp>

namespace {

using namespace gradus;
using axis::batch, axis::embed, axis::vocab;
using matrix = tensor<shape<dim<batch>, dim<vocab>>, float, cpu>;
using result = tensor<any_shape, any_dtype, cpu>;

/// From -4 to 4, as compare.py makes them.
template <class X>
X values(const extents& sizes, std::uint64_t salt) {
  return update(zeros<X>(sizes), [&](auto out) {
    for (index_t i = 0; i < out.element_count(); ++i) {
      std::uint64_t bits = (static_cast<std::uint64_t>(i) + salt) * 0x9E37'79B9'7F4A'7C15;
      bits = (bits ^ bits >> 32U) * 0x9E37'79B9'7F4A'7C15;
      out.data()[i] = static_cast<float>(bits >> 40U) * 0x1p-21F - 4;
    }
  });
}

double least_seconds(const std::function<result()>& operation) {
  using clock = std::chrono::steady_clock;
  const auto end = clock::now() + std::chrono::milliseconds(20);
  auto least = clock::duration::max();
  for (int calls = 0; calls < 2 || clock::now() < end; ++calls) {
    const auto start = clock::now();
    operation();
    least = std::min(least, clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

matrix layer_norm(const matrix& x, const auto& gain) {
  const matrix centred = x - broadcast_like(mean<vocab>(x), x);
  return centred * broadcast_like(rsqrt(mean<vocab>(centred * centred) + 1e-5), x) * gain + gain;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) return 2;
  const index_t rows = std::stoll(arguments[1]);
  const index_t columns = std::stoll(arguments[2]);
  const index_t depth = std::stoll(arguments[3]);
  const std::string name = arguments[4];
  const thread_count one(1);

  const auto x = values<matrix>({rows, columns}, 1);
  const auto y = values<matrix>({rows, columns}, 1'000'000'007);
  const auto a = values<tensor<shape<dim<batch>, dim<embed>>, float, cpu>>({rows, depth}, 3);
  const bool multiplies = name.find(" x ") != std::string::npos;
  const auto w = values<tensor<shape<dim<embed>, dim<vocab>>, float, cpu>>({depth, multiplies ? columns : 0}, 4);
  const auto turned = permute<embed, vocab>(contiguous(permute<vocab, embed>(w)));
  const auto positive = abs(x) + 0.5;
  const auto mask = y > 0;
  const auto row = select<batch>(y, 0);
  const auto places = cast<std::int64_t>((y + 4) * (static_cast<double>(columns - 1) / 8));
  const auto some_rows = cast<std::int64_t>((select<vocab>(y, 0) + 4) * (static_cast<double>(rows - 1) / 8));
  const auto classes = contiguous(select<vocab>(places, 0));

  const std::map<std::string, std::function<result()>> operations{
      {"add", [&] { return x + y; }},
      {"multiply by a scalar", [&] { return x * 3; }},
      {"subtract a column", [&] { return x - broadcast_like(select<vocab>(y, 0), x); }},
      {"divide", [&] { return x / positive; }},
      {"maximum", [&] { return maximum(x, y); }},
      {"clamp", [&] { return clamp(x, -1, 1); }},
      {"compare", [&] { return x < y; }},
      {"where", [&] { return where(mask, x, y); }},
      {"masked_fill", [&] { return masked_fill(x, mask, 0); }},
      {"isnan", [&] { return isnan(x); }},
      {"abs", [&] { return abs(x); }},
      {"relu", [&] { return relu(x); }},
      {"floor", [&] { return floor(x); }},
      {"sqrt", [&] { return sqrt(positive); }},
      {"rsqrt", [&] { return rsqrt(positive); }},
      {"exp", [&] { return exp(x); }},
      {"log", [&] { return log(positive); }},
      {"log1p", [&] { return log1p(positive); }},
      {"tanh", [&] { return tanh(x); }},
      {"sigmoid", [&] { return sigmoid(x); }},
      {"softplus", [&] { return softplus(x); }},
      {"erf", [&] { return erf(x); }},
      {"sin", [&] { return sin(x); }},
      {"cos", [&] { return cos(x); }},
      {"pow", [&] { return pow(positive, 1.7); }},
      {"square", [&] { return pow(x, 2); }},
      {"cast to int32", [&] { return cast<std::int32_t>(x); }},
      {"cast to bf16", [&] { return cast<bf16>(x); }},
      {"cast to f16", [&] { return cast<f16>(x); }},
      {"sum", [&] { return sum<vocab>(x); }},
      {"sum of all", [&] { return sum(positive); }},
      {"sum of columns", [&] { return sum<batch>(x); }},
      {"mean", [&] { return mean<vocab>(x); }},
      {"max", [&] { return max<vocab>(x); }},
      {"max of columns", [&] { return max<batch>(x); }},
      {"min", [&] { return min<vocab>(x); }},
      {"argmax", [&] { return argmax<vocab>(x); }},
      {"argmin", [&] { return argmin<vocab>(x); }},
      {"any", [&] { return any<vocab>(mask); }},
      {"var", [&] { return var<vocab>(x); }},
      {"logsumexp", [&] { return logsumexp<vocab>(x); }},
      {"allclose", [&] { return full<tensor<shape<>, bool, cpu>>({}, allclose(x, x)); }},
      {"cumsum", [&] { return cumsum<vocab>(positive); }},
      {"softmax", [&] { return softmax<vocab>(x); }},
      {"log_softmax", [&] { return log_softmax<vocab>(x); }},
      {"layer norm by hand", [&] { return layer_norm(x, row); }},
      {"topk", [&] { return topk<vocab, 50>(x).values; }},
      {"sort", [&] { return sort<vocab>(x).indices; }},
      {"gather", [&] { return gather<vocab>(x, places); }},
      {"scatter", [&] { return scatter<vocab>(x, places, 1); }},
      {"scatter_add", [&] { return scatter_add<vocab>(x, places, y); }},
      {"index_select", [&] { return index_select<batch>(x, some_rows); }},
      {"one_hot", [&] { return one_hot(classes, columns); }},
      {"tril", [&] { return tril(x); }},
      {"ones_like", [&] { return ones_like(x); }},
      {"cat", [&] { return cat<vocab>(x, y, x); }},
      {"stack", [&] { return stack(x, y); }},
      {"pad", [&] { return pad<vocab, 1, 1>(x, 0); }},
      {"copy transposed", [&] { return contiguous(permute<vocab, batch>(x)); }},
      {"random_uniform", [&] { return random_uniform<matrix>(1, x.sizes()); }},
      {"random_normal", [&] { return random_normal<matrix>(1, x.sizes()); }},
      {"matrix x matrix", [&] { return matmul(a, w); }},
      {"matrix x transposed", [&] { return contract<embed>(a, turned); }},
      {"vector x matrix", [&] { return matmul(select<batch>(a, 0), w); }},
      {"vector x transposed", [&] { return matmul(select<batch>(a, 0), turned); }},
  };
  std::cout.precision(9);
  const auto& operation = operations.at(name);
  for (std::string line; std::getline(std::cin, line);) {
    const double seconds = least_seconds(operation);
    std::cout << seconds << ' ' << sum(abs(cast<double>(operation())))() << '\n' << std::flush;
  }
}
