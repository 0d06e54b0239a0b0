#pragma once

#include <memory>
#include <vector>

#include <gradus/models/loading/rope_config.hpp>
#include <gradus/models/running/forward_pass.hpp>

namespace gradus {

/// Turns queries and keys by their positions. Its copies compute the angles once for each pass, between them.
template <known_device Device = cpu>
class rotary_embedding {
 public:
  /// From its settings.
  explicit rotary_embedding(const rope_config& config)
      : shared_(std::make_shared<const parts>(
            parts{config, from_values<frequency_tensor>({config.frequencies.size()}, config.frequencies)})) {}

  /// Turns `x` by the positions of the pass.
  /// \throws unsupported if the frequencies depend on a row's length, but the model's config has no `length_scaling`.
  head_features<Device> operator()(const head_features<Device>& x, const forward_pass<Device>& pass) const {
    auto& known = detail::core_of(pass).rotations;
    for (const auto& [owner, turn] : known) {
      if (owner == shared_.get()) return turn(x);
    }
    return known.emplace_back(shared_.get(), rotation_for(pass)).second(x);
  }

 private:
  using frequency_tensor = typename rotation<Device>::frequency_tensor;

  struct parts {
    rope_config config;
    frequency_tensor frequencies;
  };

  [[nodiscard]] rotation<Device> rotation_for(const forward_pass<Device>& pass) const {
    const rope_config& config = shared_->config;
    const auto magnitude = static_cast<float>(config.magnitude);
    if (!config.scaling) return {pass.batch.positions(), shared_->frequencies, magnitude};

    const std::vector<index_t>& lengths = detail::core_of(pass).row_lengths;
    if (std::ssize(lengths) != pass.batch.size())
      detail::fail(failure_code::unsupported, "rope: it scales with a row's length, but the model's config does not");
    std::vector<double> each;
    for (const index_t length : lengths) {
      for (const double frequency : config.frequencies_at(length)) each.push_back(frequency);
    }
    using token_frequencies = typename rotation<Device>::token_frequencies;
    return {pass.batch.positions(), from_values<token_frequencies>({lengths.size(), config.frequencies.size()}, each),
            magnitude};
  }

  std::shared_ptr<const parts> shared_;
};

}  // namespace gradus
