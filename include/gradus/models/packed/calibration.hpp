#pragma once

// Finds out which inputs of each matrix are large, so that their weights can be rounded more finely.

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gradus/kernels/weights/smoothing.hpp>
#include <gradus/models/packed/format.hpp>

namespace gradus::detail {

using powers_by_matrix = std::map<std::string, std::shared_ptr<input_powers>>;

/// Empty for a matrix that has seen nothing. Eight imagined rows of the median steady an expert that has seen little.
inline std::vector<float> importance_from(const input_powers& seen) {
  if (seen.rows == 0 || seen.sums.empty()) return {};
  std::vector<float> importance(seen.sums.size());
  std::transform(seen.sums.begin(), seen.sums.end(), importance.begin(), [](double sum) {
    if (!std::isfinite(sum)) fail(failure_code::invalid_argument, "pack: the model's activations are not finite");
    return static_cast<float>(sum);
  });
  const float imagined = 8 * median_of(importance) / static_cast<float>(seen.rows);
  for (float& each : importance) each += imagined;
  return importance;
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
                                 const extents& sizes) override {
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
