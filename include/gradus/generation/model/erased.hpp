#pragma once

// `generate`, backends and pipelines run on one abstract model for each device, so that they are compiled once and
// not for each type of model. That costs a virtual call for each step.

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/hidden_outputs.hpp>
#include <gradus/generation/model/traits.hpp>
#include <gradus/generation/options/options.hpp>

namespace gradus::detail {

template <class Device>
struct held_state;

/// A state that has read the first `length` tokens of one row.
template <class Device>
struct state_prefix {
  index_t length = 0;
  std::unique_ptr<held_state<Device>> state{};
};

/// A model's state, whose type only that model's `model_adaptor` knows.
template <class Device>
struct held_state {
  virtual ~held_state() = default;
  virtual void reorder(std::span<const index_t> parents) = 0;
  virtual void truncate(std::span<const index_t> lengths) = 0;

  /// An independent state for the first row, cut back to `length` tokens or, if it cannot stop there, further.
  [[nodiscard]] virtual state_prefix<Device> prefix(index_t length) const = 0;

  // As in `static_shape_support`.
  [[nodiscard]] virtual bool reserved() const = 0;
  virtual void reserve(const sequences<Device>& rows, const static_reservation& room) = 0;
  virtual void follow(const sequences<Device>& rows, const std::int32_t* parents) = 0;
  virtual void release(const sequences<Device>& rows) = 0;
};

template <class Device>
struct erased_state {
  std::unique_ptr<held_state<Device>> held;
  std::vector<hidden_tensor<Device>> hidden_states{};  ///< Those of the last call, in its order of rows.
  hidden_tensor<Device> last_hidden_state{};

  void reorder(std::span<const index_t> parents) { held->reorder(parents); }
  void truncate(std::span<const index_t> lengths) { held->truncate(lengths); }
};

template <class Device>
struct static_shape_support<erased_state<Device>> {
  using state = erased_state<Device>;
  using rows = sequences<Device>;

  static bool reserved(const state& s) { return s.held && s.held->reserved(); }
  static void reserve(state& s, const rows& r, const static_reservation& room) { s.held->reserve(r, room); }
  static void follow(state& s, const rows& r, const std::int32_t* parents) { s.held->follow(r, parents); }
  static void release(state& s, const rows& r) { s.held->release(r); }
};

template <class Device>
using erased_input = model_input<sequences<Device>, erased_state<Device>>;

/// Any model on a device, as a `language_model`. A member for an ability that `traits` denies must not be called.
template <class Device>
class erased_model {
 public:
  using device_type = Device;
  using input = erased_input<Device>;

  /// With logits at one position, [batch, vocab], or at several, [batch, seq, vocab].
  using output = model_output<tensor<any_shape, float, Device>, sequences<Device>, erased_state<Device>>;

  explicit erased_model(const model_traits& abilities) : traits(abilities) {}
  erased_model(const erased_model&) = delete;
  erased_model& operator=(const erased_model&) = delete;
  virtual ~erased_model() = default;

  [[nodiscard]] virtual special_token_ids special_tokens() const = 0;
  [[nodiscard]] std::vector<token_id> end_tokens() const { return special_tokens().eos; }
  [[nodiscard]] virtual generation_options default_options() const = 0;
  [[nodiscard]] virtual input start(const sequences<Device>& prompts, const cache_options& cache) const = 0;
  [[nodiscard]] input start(const sequences<Device>& prompts) const { return start(prompts, {}); }

  virtual output operator()(input in, const forward_options& options) const = 0;
  output operator()(input in) const { return (*this)(std::move(in), {}); }

  /// Of `options`, only the choice of hidden states counts.
  [[nodiscard]] virtual std::vector<logit_tensor<Device>> read_together(std::span<const joint_call<input>> calls,
                                                                        const forward_options& options) const = 0;

  [[nodiscard]] virtual logit_tensor<Device> head(const hidden_tensor<Device>& x) const = 0;
  [[nodiscard]] virtual logit_tensor<Device> unembed(const hidden_tensor<Device>& x) const = 0;
  [[nodiscard]] virtual index_t cache_bytes(index_t length, cache_format format) const = 0;

  const model_traits traits;
};

}  // namespace gradus::detail
