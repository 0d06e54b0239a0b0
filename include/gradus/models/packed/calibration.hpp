#pragma once

// Finds out which inputs of each matrix are large, so that their weights can be rounded more finely.

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gradus/models/packed/format.hpp>

namespace gradus::detail {

using powers_by_matrix = std::map<std::string, std::shared_ptr<input_powers>>;

/// The fourth root of each input's mean square, relative to the median one. That shares an input's size evenly between
/// its weights and its activations. Eight imagined rows of the median steady an expert that has seen few tokens.
inline std::vector<float> smoothing_for(const input_powers& seen) {
  std::vector<double> sorted = seen.sums;
  if (!std::all_of(sorted.begin(), sorted.end(), [](double sum) { return std::isfinite(sum); }))
    fail(failure_code::invalid_argument, "pack: the model's activations are not finite");
  std::sort(sorted.begin(), sorted.end());
  // Where most inputs are never used, as after a ReLU, the median says nothing of the others.
  const double median = std::max(sorted[sorted.size() / 2], sorted.back() * 1e-12);
  std::vector<float> smoothing(sorted.size(), 1);
  const double trust = static_cast<double>(seen.rows) / static_cast<double>(seen.rows + 8);
  for (std::size_t i = 0; median > 0 && i < smoothing.size(); ++i) {
    const double power = std::fma(trust, seen.sums[i] / median, 1 - trust);
    smoothing[i] = static_cast<float>(std::sqrt(std::sqrt(std::clamp(power, 1e-2, 1e4))));
  }
  return smoothing;
}

/// The base of a store that watches another.
class forwarding_store : public weight_store {
 public:
  explicit forwarding_store(std::shared_ptr<weight_store> source) : source_(std::move(source)) {}

  [[nodiscard]] const checkpoint& files() const override { return source_->files(); }
  [[nodiscard]] bool has(const std::string& name) const override { return source_->has(name); }
  [[nodiscard]] bool adapts(const std::string& name) const override { return source_->adapts(name); }
  [[nodiscard]] array floats(const std::string& name, const extents& sizes) override {
    return source_->floats(name, sizes);
  }
  [[nodiscard]] packed_weights matrix(const matrix_request& request) override { return source_->matrix(request); }
  [[nodiscard]] bool same_tables(const std::string& name, bool tied, const std::string& other,
                                 const extents& sizes) const override {
    return source_->same_tables(name, tied, other, sizes);
  }

 private:
  std::shared_ptr<weight_store> source_;
};

/// Its matrices add up the squares of all that they multiply.
class calibrating_store final : public forwarding_store {
 public:
  using forwarding_store::forwarding_store;

  [[nodiscard]] packed_weights matrix(const matrix_request& request) override {
    packed_weights packed = forwarding_store::matrix(request);
    std::shared_ptr<input_powers>& seen = powers[packed_format::tensor_of(request)];
    if (!seen) seen = std::make_shared<input_powers>(request.inputs);
    packed.seen = seen;
    return packed;
  }

  powers_by_matrix powers;
};

}  // namespace gradus::detail
