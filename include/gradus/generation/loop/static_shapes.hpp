#pragma once

// Room is reserved for a bucket of steps at a time. Within it every step launches the same kernels on the same
// addresses, and finds its position on the device, so one recording serves all.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <gradus/generation/loop/model_step.hpp>

namespace gradus {

/// How much of a step a graph holds. `cpu` records nothing.
enum class graph_scope {
  none,        ///< No graph is recorded.
  model,       ///< The model's call. The rest runs between replays.
  whole_step,  ///< Only for a step that reads nothing on the host, and writes what it keeps in place.
};

/// The settings of `with_static_shapes`.
struct static_shape_options {
  index_t bucket_width = 256;               ///< Room is reserved until the longest row is the next multiple of this.
  graph_scope graphs = graph_scope::model;  ///< How much of a step is replayed.
  bool graph_for_prompt = false;            ///< Whether reading the prompt is recorded too.
  bool reuse_cache = false;  ///< Whether the reserved memory is kept for later calls, however large it is.
};

namespace detail::exposed {

/// What `with_static_shapes` gives: a decoding step whose shapes stay fixed.
template <class Step>
class static_step : public Step {
 public:
  using typename Step::device_type, typename Step::input, typename Step::output, typename Step::record,
      typename Step::states;

  /// \private
  static_step(Step step, const std::optional<static_shape_options>& options) : Step(std::move(step)), shapes_(options) {
    if (!shapes_) return;
    valid("bucket_width", shapes_->bucket_width, shapes_->bucket_width > 0, "positive");
    if (!model_.keeps_static_shapes)
      fail(failure_code::unsupported, "static_shapes: the model's state cannot keep a fixed shape");
    if (std::same_as<device_type, cpu>) shapes_->graphs = graph_scope::none;
  }

  /// \private
  forward_options prepare(input& in, const record& so_far) {
    if (shapes_ && !core_of(so_far)->traits.static_shapes)
      fail(failure_code::unsupported, "static_shapes: the strategy does not keep its number of rows");
    return Step::prepare(in, so_far);
  }

  /// \private
  output read(input in, const forward_options& how) {
    const bool reads_prompt = shapes_ && !support::reserved(in.state);
    if (reads_prompt && shapes_->graph_for_prompt && shapes_->graphs != graph_scope::none)
      record_graph([&] { read_ahead(in, how); });
    if (!graph_) return Step::read(std::move(in), how);
    graph_->replay();
    return {*logits_, std::move(in.tokens), std::move(in.state)};
  }

  /// \private
  states finish(output out, record so_far) {
    if (!shapes_) return Step::finish(std::move(out), std::move(so_far));
    const bool replayed = shapes_->graphs == graph_scope::whole_step && support::reserved(out.state);
    states next =
        replayed ? count_replay(std::move(out), std::move(so_far)) : Step::finish(std::move(out), std::move(so_far));
    auto& [in, done_so_far] = next;
    core_of(done_so_far)->statistics.graphs = graphs_;
    done_so_far.done() ? release(in, done_so_far) : make_room(in, done_so_far);
    return next;
  }

  /// Takes one step, and gives the next input and the record.
  /// \throws unsupported if the strategy does not keep its number of rows, or the step cannot be recorded whole.
  states operator()(input in, record so_far) { return detail::run_parts(*this, std::move(in), std::move(so_far)); }

 private:
  using support = static_shape_support<decltype(input::state)>;

  void record_graph(const std::function<void()>& body) {
    forget_graph();
    graph_ = std::make_unique<graph>(device_type::id, body);
    ++graphs_;
  }

  void forget_graph() {
    graph_.reset();
    logits_.reset();
  }

  void read_ahead(input& in, const forward_options& how) {
    output out = Step::read(std::move(in), how);
    logits_.emplace(out.logits);
    in = {std::move(out.tokens), std::move(out.state)};
  }

  /// The host's half of a step that the device has replayed whole.
  static states count_replay(output out, record so_far) {
    core_of(out.tokens).count_append();
    core_of(so_far)->count_step();
    return {input{std::move(out.tokens), std::move(out.state)}, std::move(so_far)};
  }

  /// Opens a bucket if the last one is used up, and records its step.
  void make_room(input& in, const record& so_far) {
    if (!support::reserved(in.state) || --steps_in_bucket_ == 0) open_bucket(in, *core_of(so_far));
    // A step that keeps a copy of the rows makes them move.
    if (shapes_->graphs == graph_scope::none || (graph_ && recorded_rows_ == view_of(in.tokens))) return;
    recorded_rows_ = view_of(in.tokens);
    record_graph([&] {
      forward_options how = Step::prepare(in, so_far);
      how.cancel = {};
      read_ahead(in, how);
      if (shapes_->graphs != graph_scope::whole_step) return;
      in = Step::finish({*logits_, std::move(in.tokens), std::move(in.state)}, so_far).first;
    });
    if (recorded_rows_ != view_of(in.tokens))
      fail(failure_code::unsupported, "whole_step: the step keeps a copy of the rows");
  }

  void open_bucket(input& in, const record_core& so_far) {
    forget_graph();
    index_t steps_left = 1;
    for (const row_state& row : states_of(in.tokens)) {
      steps_left = std::max(steps_left,
                            std::min(so_far.tokens_left(row.length, row.generated()), model_.longest_row - row.length));
    }
    const index_t longest = core_of(in.tokens).longest();
    steps_in_bucket_ = std::min(round_up(longest, shapes_->bucket_width) - longest + 1, steps_left);
    core_of(in.tokens).reserve(steps_in_bucket_);
    support::reserve(in.state, in.tokens,
                     {.steps = steps_in_bucket_,
                      .limit = model_.position_limit.value_or(no_limit),
                      .reread = !this->options().use_cache,
                      .retain = shapes_->reuse_cache});
  }

  /// Leaves the input as a loop without static shapes would. If rows have changed parents, only the device knows their
  /// cache, so they go.
  void release(input& in, const record& so_far) {
    forget_graph();
    if (!support::reserved(in.state)) return;
    support::release(in.state, in.tokens);
    const strategy_traits& traits = core_of(so_far)->traits;
    if (traits.max_rows == 1 || traits.independent) return;
    if constexpr (std::default_initializable<input>) {
      in = input();
    } else {
      reorder(this->model(), in, {});
    }
  }

  std::optional<static_shape_options> shapes_;
  model_traits model_ = traits_of<device_type>(this->model());
  index_t steps_in_bucket_ = 0;
  std::optional<decltype(output::logits)> logits_;  ///< Where each replay leaves them.
  std::unique_ptr<graph> graph_;
  context_view recorded_rows_{};
  index_t graphs_ = 0;
};

}  // namespace detail::exposed

/// Keeps the shapes of a step from `step_of` fixed once the prompts are read, and replays it from graphs. Rows that end
/// stay in the batch. With no options, it changes nothing.
/// \throws invalid_argument if `bucket_width` is not positive.
/// \throws unsupported if the model's state cannot keep a fixed shape.
template <class Step>
detail::exposed::static_step<Step> with_static_shapes(Step step, const std::optional<static_shape_options>& options) {
  return {std::move(step), options};
}

}  // namespace gradus
