#pragma once

// Cuts what a call has to read into chunks.

#include <optional>
#include <span>
#include <vector>

#include <gradus/models/model_config.hpp>
#include <gradus/nn/cache_rows.hpp>

namespace gradus::detail {

/// A processor's caches hold the activations of few tokens, and a GPU's products need many to reach their speed.
template <class Device>
inline constexpr index_t chunk_tokens = is_gpu<Device> ? 2048 : 256;

struct chunk {
  std::vector<index_t> wanted;       ///< The tokens whose results are asked for.
  std::vector<index_t> row_lengths;  ///< For each token, the length that rope scales by, if it does.
};

class readings {
 public:
  /// Results are wanted at each row's last `positions`, or as `each` says for that row.
  readings(cache_rows& cache, std::span<const row_state> rows, index_t positions, std::span<const index_t> each,
           const std::optional<length_scaling>& scaling);

  [[nodiscard]] bool done() const noexcept { return next_ == all_.size(); }

  /// Moves `lengths()` on, for the cache to grow to.
  chunk next_chunk(index_t most_tokens);
  [[nodiscard]] std::span<const index_t> lengths() const noexcept { return lengths_; }

 private:
  /// A row has one, or two if it passes the length at which it is read again.
  struct reading {
    index_t row, prompt, end, first_wanted;
    index_t scaled_length;
    bool afresh = false;
    bool begun = false;
  };

  cache_rows& cache_;
  bool scales_;
  std::vector<reading> all_;
  std::size_t next_ = 0;
  std::vector<index_t> lengths_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/running/readings.ipp>
#endif
