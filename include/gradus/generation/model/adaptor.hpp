#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/erased.hpp>

namespace gradus::detail {

/// A model that says how much memory its cache takes.
template <class Model>
concept measured_model = requires(const Model& model, index_t length, cache_format format) {
  { model.cache_bytes(length, format) } -> std::convertible_to<index_t>;
};

template <class Model, class Device>
input_of<Model, Device> start_with_cache(const Model& model, const sequences<Device>& prompts,
                                         const cache_options& cache) {
  if constexpr (requires { model.start(prompts, cache); }) {
    return model.start(prompts, cache);
  } else {
    if (cache.format != cache_format::f32)
      fail(failure_code::unsupported, "kv_cache_fp8, kv_cache_f16: the model has no such cache");
    return model.start(prompts);
  }
}

/// A model as an `erased_model`. The model must outlive it.
template <class Model, class Device = device_of_model<Model>>
class model_adaptor : public erased_model<Device> {
 public:
  using typename erased_model<Device>::input;
  using typename erased_model<Device>::logits;

  explicit model_adaptor(const Model& model)
      : erased_model<Device>({.position_limit = position_limit(model),
                              .longest_row = longest_row(model),
                              .vocabulary_bound = vocabulary_bound(model),
                              .has_encoder = has_encoder(model),
                              .reads_many_positions = multi_position_model<Model, Device>,
                              .verifies_guesses = verifying_model<Model, Device>,
                              .reads_together = batching_model<Model, Device>,
                              .measures_cache = measured_model<Model>,
                              .resumes = resumable_state<own_state>,
                              .keeps_static_shapes = static_shapes::supported}),
        model_(model) {}

  [[nodiscard]] std::vector<token_id> end_tokens() const override {
    return special_token_ids(model_.special_tokens()).eos;
  }
  [[nodiscard]] generation_options default_options() const override { return defaults_of(model_); }

  [[nodiscard]] input start(const sequences<Device>& prompts, const cache_options& cache) const override {
    auto held = std::make_unique<held_input>(start_with_cache(model_, prompts, cache));
    sequences<Device> tokens = std::move(held->value.tokens);
    return {std::move(tokens), std::move(held)};
  }

  logits read(input& in, const forward_options& options) const override {
    const loan own(in);
    auto output = detail::forward(model_, std::move(*own), options);
    *own = {std::move(output.tokens), std::move(output.state)};
    using given = decltype(output.logits);
    static_assert(sizeof(learning_mistake<expected_logits<given, Device>, given>));
    return wrap_checked<logits>("scores", array_of(output.logits));
  }

  [[nodiscard]] std::vector<logit_tensor<Device>> read_together(
      std::span<const joint_call<input>> calls) const override {
    std::vector<logit_tensor<Device>> each;
    if constexpr (batching_model<Model, Device>) {
      std::list<loan> loans;
      std::vector<joint_call<own_input>> own_calls(calls.size());
      for (std::size_t i = 0; i < calls.size(); ++i)
        own_calls[i] = {&*loans.emplace_back(*calls[i].input), calls[i].positions};
      const auto results = model_.read_together(std::span<const joint_call<own_input>>(own_calls));
      each.resize(calls.size());
      for (std::size_t i = 0; i < calls.size(); ++i) each[i] = results[i];
    }
    return each;
  }

  void reorder(input& in, std::span<const index_t> parents) const override {
    reorder_input(model_, *loan(in), parents);
  }
  void rewind(input& in, std::span<const index_t> lengths) const override {
    detail::rewind(model_, *loan(in), lengths);
  }

  [[nodiscard]] std::unique_ptr<erased_state> prefix_of(const erased_state& state, index_t length) const override {
    if constexpr (resumable_state<own_state>) {
      own_state copy = static_cast<const held_input&>(state).value.state.fork();
      copy.reorder(std::array{index_t{0}});
      copy.truncate(std::array{length});
      return std::make_unique<held_input>(own_input{sequences<Device>(), std::move(copy)});
    } else {
      return nullptr;
    }
  }

  [[nodiscard]] index_t cache_bytes(index_t length, cache_format format) const override {
    if constexpr (measured_model<Model>) return model_.cache_bytes(length, format);
    return 0;
  }

  void reserve(input& in, const static_reservation& room) const override {
    if constexpr (static_shapes::supported) static_shapes::reserve(own_input_of(in).state, in.tokens, room);
  }

  void follow(input& in, const std::int32_t* parents) const override {
    if constexpr (static_shapes::supported) static_shapes::follow(own_input_of(in).state, in.tokens, parents);
  }

  void release(input& in) const override {
    if constexpr (static_shapes::supported) static_shapes::release(own_input_of(in).state, in.tokens);
  }

 private:
  using own_input = input_of<Model, Device>;
  using own_state = decltype(own_input::state);
  using static_shapes = static_shape_support<own_state>;

  /// The model's own input, less its tokens, which stay where the library's loops can see them.
  struct held_input final : erased_state {
    explicit held_input(own_input&& started) : value(std::move(started)) {}
    own_input value;
  };

  static own_input& own_input_of(input& in) noexcept { return static_cast<held_input&>(*in.state).value; }

  /// Gives the model's own input its tokens back, for as long as this lives.
  class loan {
   public:
    explicit loan(input& in) noexcept : in_(in) { (**this).tokens = std::move(in.tokens); }
    loan(const loan&) = delete;
    loan& operator=(const loan&) = delete;
    ~loan() { in_.tokens = std::move((**this).tokens); }

    own_input& operator*() const noexcept { return own_input_of(in_); }

   private:
    input& in_;
  };

  const Model& model_;
};

/// The `erased_model` on which a type of model runs. Types that share a core specialise this, to share its adaptor too.
template <class Model, class Device>
struct adaptor_for {
  using type = model_adaptor<Model, Device>;
};

template <class Model, class Device = device_of_model<Model>>
using erased_as = typename adaptor_for<Model, Device>::type;

}  // namespace gradus::detail
