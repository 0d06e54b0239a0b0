#pragma once

// `generate`, backends and pipelines run on one abstract model for each device, so that they are compiled once and
// not for each type of model. That costs a virtual call for each step.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <gradus/generation/context/tensors.hpp>
#include <gradus/generation/model/queries.hpp>
#include <gradus/generation/options/options.hpp>
#include <gradus/types/cache_options.hpp>

namespace gradus::detail {

/// A model's state, whose type only that model's `model_adaptor` knows.
struct erased_state {
  virtual ~erased_state() = default;
};

template <class Device>
using erased_input = model_input<sequences<Device>, std::unique_ptr<erased_state>>;

/// What a model says of itself, and which of the optional abilities it has.
struct model_traits {
  std::optional<index_t> position_limit;
  index_t longest_row;
  index_t vocabulary_bound;
  bool has_encoder;
  bool reads_many_positions;  ///< `multi_position_model`
  bool verifies_guesses;      ///< `verifying_model`
  bool reads_together;        ///< `batching_model`
  bool measures_cache;        ///< `measured_model`
  bool resumes;               ///< `resumable_state`
  bool keeps_static_shapes;   ///< `static_shape_support`
};

/// Any model on a device. A member for an ability that `traits` denies must not be called.
template <class Device>
class erased_model {
 public:
  using input = erased_input<Device>;

  /// Logits at one position, [batch, vocab], or at several, [batch, seq, vocab].
  using logits = tensor<any_shape, float, Device>;

  explicit erased_model(const model_traits& abilities) : traits(abilities) {}
  erased_model(const erased_model&) = delete;
  erased_model& operator=(const erased_model&) = delete;
  virtual ~erased_model() = default;

  [[nodiscard]] virtual std::vector<token_id> end_tokens() const = 0;
  [[nodiscard]] virtual generation_options default_options() const = 0;
  [[nodiscard]] virtual input start(const sequences<Device>& prompts, const cache_options& cache) const = 0;

  /// Calls the model, and leaves its new state in `in`. If the model throws, `in` is left with no rows.
  virtual logits read(input& in, const forward_options& options) const = 0;
  [[nodiscard]] virtual std::vector<logit_tensor<Device>> read_together(
      std::span<const joint_call<input>> calls) const = 0;

  virtual void reorder(input& in, std::span<const index_t> parents) const = 0;
  virtual void rewind(input& in, std::span<const index_t> lengths) const = 0;

  /// An independent state that has read the first `length` tokens of the first row.
  [[nodiscard]] virtual std::unique_ptr<erased_state> prefix_of(const erased_state& state, index_t length) const = 0;
  [[nodiscard]] virtual index_t cache_bytes(index_t length, cache_format format) const = 0;

  // As in `static_shape_support`.
  virtual void reserve(input& in, const static_reservation& room) const = 0;
  virtual void follow(input& in, const std::int32_t* parents) const = 0;
  virtual void release(input& in) const = 0;

  const model_traits traits;
};

}  // namespace gradus::detail
