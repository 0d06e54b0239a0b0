#pragma once

#include <vector>

#include <gradus/io/config_file.hpp>

namespace gradus::detail {

struct rope_config {
  std::vector<double> frequencies;
  double magnitude = 1;
  index_t max_positions = 0;  ///< After scaling.
};

/// transformers 4 has `rope_theta` and `rope_scaling` at the top level; version 5 has both in `rope_parameters`.
rope_config read_rope(const config_file& settings, index_t head_size, index_t default_positions);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/models/loading/rope_config.ipp>
#endif
