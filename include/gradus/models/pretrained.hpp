#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/adaptor.hpp>
#include <gradus/models/builtin.hpp>
#include <gradus/models/running/transformer.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// Sizes to fix in a model's type. Loading checks them, and its tensors then carry them.
struct pinned {
  index_t vocab = dynamic;  ///< The vocabulary's size.
  index_t embed = dynamic;  ///< The hidden size.
};

namespace detail {

namespace exposed {

// It takes the sizes apart, since nvcc mistranslates a `pinned` argument wherever the model is itself a template
// argument.

/// A pretrained model from a Hugging Face folder: the type of `auto_model`, `pretrained`, `llama` and the like. It is
/// immutable, cheap to copy and shareable between threads.
template <known_device Device, index_t Vocab, index_t Embed, class Family>
class basic_model {
 public:
  using device_type = Device;                                                         ///< Where it runs.
  using input = model_input<sequences<Device>, transformer_state<Device>>;            ///< What it is called on.
  using logits = logit_tensor<Device, Vocab>;                                         ///< [batch, seq, vocab].
  using output = model_output<logits, sequences<Device>, transformer_state<Device>>;  ///< What it gives.

  /// Reads a checkpoint, or maps a packed model.
  /// \throws not_found if the folder, a file or a weight is missing.
  /// \throws io if a file cannot be read.
  /// \throws bad_format if one is damaged, or a setting is not valid.
  /// \throws unsupported if the family, a setting or the weights' format is one that gradus lacks.
  /// \throws shape_mismatch if a weight's shape is not the config's, or a pinned size is wrong.
  /// \throws limit_exceeded if a file is past a limit, or the weights do not fit in memory.
  [[nodiscard]] static basic_model load(const std::filesystem::path& folder, const load_options& options = {}) {
    static_assert(sizeof(unless < is_any || model_family<Family, Device>, not_a_family < Family >>));
    return basic_model(folder, options, nullptr);
  }

  /// Its sizes.
  [[nodiscard]] const model_config& config() const noexcept { return core_->config(); }

  /// Its end and padding tokens.
  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return core_->special_tokens(); }

  /// The options of generation that its checkpoint sets.
  [[nodiscard]] const generation_options& default_options() const noexcept { return core_->default_options(); }

  /// The longest row that it reads, if there is a limit.
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return core_->position_limit(); }

  /// The input of the first step. An encoder runs in that step, not here.
  /// \throws invalid_argument if a prompt is empty, lacks a payload that the model needs, or has one that it does not
  /// take.
  /// \throws limit_exceeded if one is past the position limit.
  [[nodiscard]] input start(const sequences<Device>& prompts, const cache_options& cache = {}) const {
    return core_->start(prompts, cache);
  }

  /// Reads the tokens that are new to the state, and gives the logits at the last positions.
  /// \throws limit_exceeded if a row is past the position limit, or the cache past its own.
  /// \throws out_of_range if a token id is outside the vocabulary.
  /// \throws invalid_argument if there are no rows, or fewer new tokens than `options.positions`.
  /// \throws cancelled if `options.cancel` asks for it.
  output operator()(input&& moved, const forward_options& options = {}) const {
    input in = std::move(moved);
    return {wrap<logits>(array_of(core_->read(in, options))), std::move(in.tokens), std::move(in.state)};
  }

  /// Does not compile, and says that the input must be moved.
  template <std::same_as<input> Input>
  output operator()(const Input& in, const forward_options& options = {}) const {
    static_assert(sizeof(must_be_moved<Input>));
    return (*this)(moved_anyway(in), options);
  }

  /// Reads several inputs in one pass: see `batching_model`. It also fails as a call does.
  /// \throws invalid_argument if their caches differ in format.
  /// \throws unsupported if `hidden_for_all_new_tokens` is set.
  [[nodiscard]] std::vector<logits> read_together(std::span<const joint_call<input>> calls,
                                                  const forward_options& options = {}) const {
    if constexpr (Vocab == dynamic) {
      return core_->read_together(calls, options);
    } else {
      std::vector<logits> each;
      for (const auto& unpinned : core_->read_together(calls, options))
        each.push_back(wrap<logits>(array_of(unpinned)));
      return each;
    }
  }

  /// The most memory that a cache takes for one row of `length` tokens.
  [[nodiscard]] index_t cache_bytes(index_t length, cache_format format = cache_format::f32) const {
    return core_->cache_bytes(length, format);
  }

  /// The final norm and the output head, applied to any layer's hidden states.
  template <any_tensor Hidden>
  [[nodiscard]] logits head(const Hidden& hidden) const {
    return wrap<logits>(array_of(core_->head(checked_as<hidden_tensor<Device, Embed>>("head", hidden))));
  }

  /// The output head alone.
  template <any_tensor Hidden>
  [[nodiscard]] logits unembed(const Hidden& hidden) const {
    return wrap<logits>(array_of(core_->unembed(checked_as<hidden_tensor<Device, Embed>>("unembed", hidden))));
  }

 private:
  friend access;

  static constexpr bool is_any = std::same_as<Family, any_family>;

  basic_model(const std::filesystem::path& folder, const load_options& options, std::shared_ptr<weight_store> store) {
    std::vector<family_entry<Device>> known;
    if constexpr (is_any) known = all_families<Device>();
    if constexpr (model_family<Family, Device>) known = {entry_of<Family, Device>()};
    core_ = transformer<Device>::load(
        folder, options, known, declared_shape<shape<dim<unnamed, Vocab>, dim<unnamed, Embed>>>, std::move(store));
  }

  std::shared_ptr<const transformer<Device>> core_;
};

}  // namespace exposed

/// The one `erased_model` of all pretrained models on a device.
template <class Device>
class transformer_adaptor final : public model_adaptor<transformer<Device>> {
 public:
  template <class Model>
  explicit transformer_adaptor(const Model& model) : transformer_adaptor(*core_of(model)) {}
  explicit transformer_adaptor(const transformer<Device>& core);
  ~transformer_adaptor() override;
};

template <class Device>
transformer_adaptor<Device>::transformer_adaptor(const transformer<Device>& core)
    : model_adaptor<transformer<Device>>(core) {}

template <class Device>
transformer_adaptor<Device>::~transformer_adaptor() = default;

GRADUS_COMPILED_CLASS(transformer_adaptor)

template <class Device, index_t Vocab, index_t Embed, class Family>
struct adaptor_for<exposed::basic_model<Device, Vocab, Embed, Family>, Device> {
  using type = transformer_adaptor<Device>;
};

}  // namespace detail
}  // namespace gradus
