#pragma once

#include <optional>

#include <gradus/generation/context/hidden_outputs.hpp>

namespace gradus {

/// What a loop must know of a strategy beforehand. The defaults are those of one row and one result for each prompt.
struct strategy_traits {
  index_t max_rows = 1;                    ///< The most rows that a prompt has at once.
  index_t num_return_sequences = 1;        ///< How many of a prompt's sequences are returned, best first.
  std::optional<index_t> kept_in_group{};  ///< How many of each group's finished sequences compete for that.
  /// Whether there is no ranking: each entry of the first step leads to one result, in that order.
  bool independent = false;
  hidden_request hidden{};     ///< What it reads of `scores::hidden()`.
  bool static_shapes = false;  ///< From the first step on, each place in the batch keeps a row of the same prompt.
};

}  // namespace gradus
