#pragma once

#include <optional>
#include <span>

#include <gradus/generation/loop/advance.hpp>
#include <gradus/generation/steps/any_step.hpp>

namespace gradus {

/// The steps from which a strategy is made. Its members move rows and tell the steps in one go.
template <known_device Device = cpu>
struct strategy_steps {
  any_processor<Device> processor{};        ///< Changes the scores.
  any_selector<Device> selector{};          ///< Chooses from them.
  any_stop<Device> stop{};                  ///< Ends rows.
  std::optional<index_t> position_limit{};  ///< The model's, for a strategy that has it read tokens on trial.

  /// Whether the processor ends with the temperature and filters of sampling, which `particle_search` refuses.
  bool has_filters = false;

  /// Tells the three steps that a loop begins.
  void start(const sequences<Device>& context) {
    processor.start(context);
    selector.start(context);
    stop.start(context);
  }

  /// Tells them that row i is now what row `parents[i]` was.
  void reorder(std::span<const index_t> parents) {
    processor.reorder(parents);
    selector.reorder(parents);
    stop.reorder(parents);
  }

  /// The rows that continue `parents`, as the next input will have them. The steps follow them.
  /// \throws out_of_range if a parent is not a row.
  [[nodiscard]] sequences<Device> branch(sequences<Device> rows, std::span<const index_t> parents) {
    rows.reorder(parents);
    rows.renumber();
    reorder(parents);
    return rows;
  }

  /// Gives each row its token, and says which of them end there.
  finish_reasons<Device> append(sequences<Device>& rows, const per_batch<token_id, Device>& tokens) {
    return detail::append_and_check_stops(rows, tokens, stop, processor, selector);
  }
};

}  // namespace gradus
