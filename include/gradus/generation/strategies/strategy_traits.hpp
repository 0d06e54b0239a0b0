#pragma once

#include <optional>

#include <gradus/generation/context/hidden_outputs.hpp>

namespace gradus {

/// What a loop must know of a strategy beforehand. The defaults are those of one row and one result for each prompt.
struct strategy_traits {
  index_t rows = 1;                        ///< The most that a prompt has at once.
  index_t returns = 1;                     ///< How many of a prompt's sequences are returned, best first.
  std::optional<index_t> kept_in_group{};  ///< How many of each group's finished sequences compete for that.
  bool independent = false;                ///< Each entry of the first step instead leads to one result, in that order.
  hidden_request hidden{};                 ///< What it reads of `scores::hidden()`.
  bool static_shapes = false;  ///< From the first step on, each place in the batch keeps a row of the same prompt.
};

}  // namespace gradus
