#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <gradus/generation/steps/selectors.hpp>

namespace gradus {

/// Draws what transformers draws on the CPU after `torch.manual_seed(seed)`, for each prompt as if it ran alone.
/// torch takes an exponential variate for every token of every row, in order, so this is far slower than `sample`.
class torch_sample : public detail::link_tag {
 public:
  /// `copies` is the number of rows that transformers gives a prompt: its beams, or its returned sequences.
  /// \throws invalid_argument if it is not positive.
  explicit torch_sample(std::uint64_t seed, index_t copies = 1)
      : seed_(static_cast<std::uint32_t>(seed)),
        copies_(detail::valid("torch_sample: copies", copies, copies > 0, "positive")) {}

  /// A token for each row.
  /// \throws invalid_scores if a row's scores hold a NaN, or are all masked.
  /// \throws out_of_range if a prompt has more rows than `copies`.
  template <class Device>
  per_batch<token_id, Device> operator()(const sequences<Device>& context,
                                         const detail::scores_on<Device>& candidates) {
    // Noise would vanish beside scores that a small temperature has made huge, unless the best is brought to zero.
    const score_matrix<Device> dense = candidates.dense();
    const auto top = maximum(max<axis::vocab>(dense), std::numeric_limits<float>::lowest());
    return greedy{}(context, rank<Device>(context, dense - unsqueeze<nth<1>>(top)));
  }

  /// The keys by which it would order all tokens, which beams need: the scores with their noise.
  /// \throws out_of_range if a prompt has more rows than `copies`.
  template <class Device>
  [[nodiscard]] score_matrix<Device> rank(const sequences<Device>& context, const score_matrix<Device>& dense) {
    detail::require_one_per_row("torch_sample", dense.sizes()[0], context.size());
    const index_t vocabulary = dense.sizes()[1];
    auto [noise, out] = detail::uninitialised<score_matrix<cpu>>(dense.sizes());
    for (index_t row = 0; row < context.size(); ++row) {
      const auto copy = detail::checked_row("torch_sample: copy", context.copy_index(row), copies_);
      const auto offset = static_cast<std::size_t>(detail::states_of(context)[row].seed_offset);
      streams_.resize(std::max(streams_.size(), offset + 1));
      draw_step(streams_[offset], seed_ + static_cast<std::uint32_t>(offset), context.generated_count(row), vocabulary);
      std::copy_n(streams_[offset].noise.data() + copy * vocabulary, vocabulary, out + row * vocabulary);
    }
    return dense + to<Device>(noise);
  }

 private:
  struct stream {
    std::mt19937 engine;
    index_t step = -1;
    std::vector<float> noise;
  };

  /// Makes the noise that of the given step. Going back, or to another vocabulary, starts from the seed.
  void draw_step(stream& own, std::uint32_t seed, index_t step, index_t vocabulary) const {
    const auto count = static_cast<std::size_t>(copies_ * vocabulary);
    if (step < own.step || count != own.noise.size()) {
      own.engine.seed(seed);
      own.step = -1;
      own.noise.resize(count);
    }
    if (step == own.step) return;
    own.engine.discard(2 * count * static_cast<std::size_t>(step - own.step - 1));
    for (float& noise : own.noise) {
      const std::uint64_t high = own.engine();
      const std::uint64_t bits = (high << 32U | own.engine()) & ((std::uint64_t{1} << 53U) - 1);
      noise = -std::log(static_cast<float>(-std::log1p(-static_cast<double>(bits) * 0x1p-53)));
    }
    own.step = step;
  }

  std::uint32_t seed_;
  index_t copies_;
  std::vector<stream> streams_;  ///< One for each seed of the batch.
};

}  // namespace gradus
