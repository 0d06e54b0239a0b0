#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/erased.hpp>

namespace gradus::detail {

/// A model as an `erased_model`. The model must outlive it.
template <class Model, class Device = device_of_model<Model>>
class model_adaptor : public erased_model<Device> {
 public:
  using typename erased_model<Device>::input;
  using typename erased_model<Device>::output;

  explicit model_adaptor(const Model& model) : erased_model<Device>(traits_of<Device>(model)), model_(model) {}

  [[nodiscard]] special_token_ids special_tokens() const override { return model_.special_tokens(); }
  [[nodiscard]] generation_options default_options() const override { return defaults_of(model_); }

  [[nodiscard]] input start(const sequences<Device>& prompts, const cache_options& cache) const override {
    auto own = std::make_unique<holder>(start_with_cache(model_, prompts, cache), cache);
    sequences<Device> tokens = std::move(own->value.tokens);
    return {std::move(tokens), {std::move(own)}};
  }

  output operator()(input in, const forward_options& options) const override {
    own_input& own = lend(in);
    auto result = detail::forward(model_, std::move(own), options);
    own = {std::move(result.tokens), std::move(result.state)};
    take_back(in);
    using given = decltype(result.logits);
    static_assert(sizeof(learning_mistake<expected_logits<given, Device>, given>));
    return {wrap_checked<decltype(output::logits)>("scores", array_of(result.logits)), std::move(in.tokens),
            std::move(in.state)};
  }

  [[nodiscard]] std::vector<logit_tensor<Device>> read_together(std::span<const joint_call<input>> calls,
                                                                const forward_options& options) const override {
    std::vector<logit_tensor<Device>> each(calls.size());
    if constexpr (batching_model<Model, Device>) {
      std::vector<joint_call<own_input>> own_calls;
      own_calls.reserve(calls.size());
      const auto take_all_back = [&] {
        for (std::size_t i = 0; i < own_calls.size(); ++i) take_back(*calls[i].input);
      };
      try {
        for (const joint_call<input>& call : calls) own_calls.push_back({&lend(*call.input), call.positions});
        const auto results = read_own(own_calls, options);
        for (std::size_t i = 0; i < calls.size(); ++i) each[i] = results[i];
      } catch (...) {
        take_all_back();
        throw;
      }
      take_all_back();
    }
    return each;
  }

  [[nodiscard]] logit_tensor<Device> head(const hidden_tensor<Device>& x) const override {
    return project<Device>(model_, x, projection::head);
  }
  [[nodiscard]] logit_tensor<Device> unembed(const hidden_tensor<Device>& x) const override {
    return project<Device>(model_, x, projection::unembed);
  }

  [[nodiscard]] index_t cache_bytes(index_t length, cache_format format) const override {
    if constexpr (measured_model<Model>) return model_.cache_bytes(length, format);
    return 0;
  }

 private:
  using own_input = input_of<Model, Device>;
  using own_state = decltype(own_input::state);
  using static_shapes = static_shape_support<own_state>;

  /// The model's own input. It has its tokens only during a call; otherwise they are where loops can see them.
  struct holder final : held_state<Device> {
    own_input value;
    cache_options cache;
    bool stale = false;  ///< A state that cannot follow its rows is started afresh before the next call.

    holder(own_input&& started, cache_options options) : value(std::move(started)), cache(std::move(options)) {}

    void reorder([[maybe_unused]] std::span<const index_t> parents) override {
      stale = stale || !reorderable<own_state>;
      if constexpr (reorderable<own_state>) {
        if (!stale) value.state.reorder(parents);
      }
    }

    void truncate([[maybe_unused]] std::span<const index_t> lengths) override {
      stale = stale || !truncatable<own_state>;
      if constexpr (truncatable<own_state>) {
        if (!stale) value.state.truncate(lengths);
      }
    }

    [[nodiscard]] state_prefix<Device> prefix([[maybe_unused]] index_t length) const override {
      if constexpr (resumable_state<own_state>) {
        auto copy = std::make_unique<holder>(own_input{sequences<Device>(), value.state.fork()}, cache);
        copy->reorder(std::array{index_t{0}});
        copy->truncate(std::array{length});
        if constexpr (requires { length = value.state.length(0); }) length = copy->value.state.length(0);
        return {length, std::move(copy)};
      } else {
        return {};
      }
    }

    [[nodiscard]] bool reserved() const override { return static_shapes::reserved(value.state); }
    void reserve(const sequences<Device>& rows, const static_reservation& room) override {
      static_shapes::reserve(value.state, rows, room);
    }
    void follow(const sequences<Device>& rows, const std::int32_t* parents) override {
      static_shapes::follow(value.state, rows, parents);
    }
    void release(const sequences<Device>& rows) override { static_shapes::release(value.state, rows); }
  };

  static holder& holder_of(input& in) noexcept { return static_cast<holder&>(*in.state.held); }

  own_input& lend(input& in) const {
    holder& own = holder_of(in);
    if (own.stale) own.value.state = start_with_cache(model_, in.tokens.prompts(), own.cache).state;
    own.stale = false;
    own.value.tokens = std::move(in.tokens);
    return own.value;
  }

  static void take_back(input& in) {
    own_input& own = holder_of(in).value;
    in.tokens = std::move(own.tokens);
    copy_hidden<Device>(own.state, in.state.hidden_states, in.state.last_hidden_state);
  }

  [[nodiscard]] auto read_own(std::span<const joint_call<own_input>> calls, const forward_options& options) const {
    if constexpr (joins_hidden_states<Model, Device>) {
      if (options.hidden_states || options.last_hidden_state) return model_.read_together(calls, options);
    }
    return model_.read_together(calls);
  }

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
