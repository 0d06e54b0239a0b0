#pragma once

#include <utility>
#include <vector>

#include <gradus/generation/loop/record.hpp>

namespace gradus {
namespace detail::exposed {

/// What `without_finished_rows` gives: a decoding step after which the rows that have ended leave the batch.
template <class Step, class Model, class Strategy>
class dropping_step : public Step {
 public:
  /// \private
  dropping_step(Step step, const Model& model, Strategy& search)
      : Step(std::move(step)), model_(&model), search_(&search) {}

  /// Takes one step, and gives the next input and the record.
  template <class Input, class Record>
  std::pair<Input, Record> operator()(Input input, Record record) {
    return drop(Step::operator()(std::move(input), std::move(record)));
  }

  /// \private
  template <class Output, class Record>
  auto finish(Output output, Record record) {
    return drop(Step::finish(std::move(output), std::move(record)));
  }

 private:
  template <class Input, class Record>
  std::pair<Input, Record> drop(std::pair<Input, Record> next) const {
    auto& [input, record] = next;
    record_core& core = *core_of(record);
    if (core.done() || core.account.running_rows() == core.account.rows()) return next;
    if (static_shape_support<decltype(input.state)>::reserved(input.state)) return next;
    const std::vector<index_t> rows = core.account.drop_finished();
    reorder(*model_, input, rows);
    notify_reorder(*search_, rows);
    return next;
  }

  const Model* model_;
  Strategy* search_;
};

}  // namespace detail::exposed

/// Takes the rows that have ended out of the batch after each step, which may be any lambda over an input and a
/// `generation_record`. A batch with static shapes keeps them, and so does the last step.
template <class Step, class Model, class Strategy>
detail::exposed::dropping_step<Step, Model, Strategy> without_finished_rows(Step step, const Model& model,
                                                                            Strategy& search) {
  return {std::move(step), model, search};
}

}  // namespace gradus
