#pragma once

// A step of `decode` in three parts, so that an adaptor can replace any of them and a backend can make the call:
//   prepare(input, record)   says how the model is to be called
//   read(input, how)         calls it
//   finish(output, record)   gives the next input and the record

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include <gradus/generation/loop/record.hpp>
#include <gradus/generation/model/traits.hpp>

namespace gradus {

/// How a step from `step_of` calls its model.
struct step_options {
  hidden_request hidden{};  ///< What steps read of `scores::hidden()`, beside what the strategy does.
  index_t threads = 0;      ///< By default, OpenMP's number.
  bool use_cache = true;    ///< If false, the model reads each whole row at every step.
  bool trim_logits = true;  ///< Whether the logits of a prompt are computed for its last position only.
};

namespace detail {

/// Runs the three parts. A call of the model that is cancelled midway leaves no rows.
template <class Step>
typename Step::states run_parts(Step& step, typename Step::input input, typename Step::record record) {
  const fault_scope faults(Step::device_type::id);
  const thread_count threads(step.options().threads);
  const forward_options how = step.prepare(input, record);
  std::optional<typename Step::output> output;
  try {
    output.emplace(step.read(std::move(input), how));
  } catch (const failure& error) {
    if constexpr (std::default_initializable<typename Step::input>) {
      if (error.code() == failure_code::cancelled && how.cancel.stop_requested())
        return {typename Step::input(), std::move(record)};
    }
    throw;
  }
  return step.finish(std::move(*output), std::move(record));
}

namespace exposed {

/// What `step_of` gives: a decoding step that calls the model, and then a function of yours.
template <class Model, class Advance, class Device>
class model_step {
 public:
  /// \private
  using device_type = Device;
  /// \private
  using input = input_of<Model, Device>;
  /// \private
  using output = decltype(detail::forward(std::declval<const Model&>(), std::declval<input>(), {}));
  /// \private
  using record = generation_record<Device>;
  /// \private
  using states = std::pair<input, record>;

  /// \private
  model_step(const Model& model, Advance advance, const step_options& options)
      : model_(&model), advance_(std::move(advance)), options_(options) {}

  /// \private
  [[nodiscard]] const Model& model() const noexcept { return *model_; }

  /// \private
  [[nodiscard]] const step_options& options() const noexcept { return options_; }

  /// \private
  forward_options prepare(input& in, const record& so_far) const {
    const record_core& core = *core_of(so_far);
    const bool first = core.statistics.iterations == 0;
    const hidden_request hidden = options_.hidden | core.traits.hidden;
    forward_options how{.hidden_states = hidden.hidden_states,
                        .last_hidden_state = hidden.last_hidden_state,
                        .hidden_for_all_new_tokens = first && hidden.whole_prompt,
                        .cancel = core.options.cancel};
    if (!options_.use_cache && !static_shape_support<decltype(in.state)>::reserved(in.state))
      detail::rewind(*model_, in, std::vector<index_t>(in.tokens.size()));
    if (!options_.trim_logits && first) {
      how.positions = no_limit;
      for (const row_state& row : states_of(in.tokens)) how.positions = std::min<index_t>(how.positions, row.length);
    }
    return how;
  }

  /// \private
  output read(input in, const forward_options& how) const { return detail::forward(*model_, std::move(in), how); }

  /// \private
  states finish(output out, record so_far) { return advance_(std::move(out), std::move(so_far)); }

  /// Takes one step, and gives the next input and the record.
  states operator()(input in, record so_far) { return detail::run_parts(*this, std::move(in), std::move(so_far)); }

 private:
  const Model* model_;
  Advance advance_;
  step_options options_;
};

}  // namespace exposed
}  // namespace detail

/// A step of `decode` that calls the model, and then `advance(output, record)` for the next input and record. The model
/// must outlive it.
template <class Device = void, class Model, class Advance>
auto step_of(const Model& model, Advance advance, const step_options& options = {}) {
  using On = std::conditional_t<std::is_void_v<Device>, detail::device_of_model<Model>, Device>;
  static_assert(sizeof(detail::unless<language_model<Model, On>, not_a_model<Model>>));
  return detail::exposed::model_step<Model, Advance, On>(model, std::move(advance), options);
}

}  // namespace gradus
