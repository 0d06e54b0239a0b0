#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gradus/models/loading/generation_config.hpp>
#include <gradus/models/loading/weight_reader.hpp>
#include <gradus/models/running/forward.hpp>

namespace gradus {

/// Sizes to fix in a model's type. Loading checks them, and its tensors then carry them.
struct pinned {
  index_t vocab = dynamic;
  index_t embed = dynamic;
};

struct load_options {
  weight_format weights = weight_format::stored;
  bool generation_config = true;  ///< If false, only the special tokens are taken from the checkpoint's settings.
};

namespace detail {

/// All of a family's code is reached through here, so that <gradus/compiled.hpp> can declare it `extern`.
template <template <class> class Family, class Device>
std::shared_ptr<const architecture<Device>> load_network(const std::filesystem::path& folder,
                                                         const config_file& settings, const load_options& options) {
  const checkpoint weights(folder);
  return std::make_shared<Family<Device>>(settings, weight_reader<Device>(weights, options.weights));
}

namespace exposed {

/// A model from a Hugging Face folder, of any of the given families. It is immutable, cheap to copy and shareable
/// between threads. Use it through the aliases in <gradus/models.hpp>. It takes the sizes apart, since nvcc
/// mistranslates a `pinned` argument wherever the model is itself a template argument.
template <known_device Device, index_t Vocab, index_t Embed, template <class> class... Families>
class basic_model {
 public:
  using device_type = Device;
  using input = model_input<sequences<Device>, transformer_state<Device>>;
  using logits = logit_tensor<Device, Vocab>;
  using output = model_output<logits, sequences<Device>, transformer_state<Device>>;

  [[nodiscard]] static basic_model load(const std::filesystem::path& folder, const load_options& options = {}) {
    const config_file settings(folder / "config.json");
    for (const char* key : {"quantization_config", "transformers_weights"}) {
      if (settings.has(key)) settings.unsupported(key);
    }
    const auto type = settings.get<std::string>("model_type");
    if (!(Families<Device>::reads(type) || ...)) {
      settings.refuse("model_type",
                      sizeof...(Families) > 1 ? "gradus does not support that architecture"
                                              : "this model class is for another family",
                      failure_code::unsupported);
    }
    std::shared_ptr<const architecture<Device>> net;
    ((net = Families<Device>::reads(type) ? load_network<Families, Device>(folder, settings, options) : net), ...);

    checked_sizes(concat(folder, ": [vocab, embed]"), declared_shape<shape<dim<unnamed, Vocab>, dim<unnamed, Embed>>>,
                  extents{net->config.vocab_size, net->config.hidden_size});
    return {net, read_generation_defaults(settings, options.generation_config, net->config.is_encoder_decoder)};
  }

  [[nodiscard]] const model_config& config() const noexcept { return net_->config; }
  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return defaults_->special; }
  [[nodiscard]] const generation_options& default_options() const noexcept { return defaults_->options; }
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return config().max_positions; }

  /// The input of the first step. An encoder runs in that step, not here.
  [[nodiscard]] input start(const sequences<Device>& prompts, const cache_options& cache = {}) const {
    require_tokens(prompts);
    require_positions(prompts, position_limit());
    input result{prompts};
    result.state.cache = kv_cache<Device>(layout(), prompts.size(), cache);
    if (config().is_encoder_decoder) {
      result.tokens = prompts.started_with(defaults_->decoder_start);
      result.state.encoded.emplace(layout(), prompts.size(), cache);
    }
    return result;
  }

  output operator()(input in, const forward_options& options = {}) const {
    const index_t rows = in.tokens.size();
    check_and_encode(in, options.cancel);
    const auto layers = run_decoder(*net_, in.tokens, in.state, options);
    in.state.hidden_states.clear();
    for (std::size_t i = 0; options.hidden_states && i < layers.size(); ++i) {
      in.state.hidden_states.push_back(by_row<hidden_tensor<Device>>(layers[i], rows));
    }
    return {by_row<logits>(net_->head(layers.back()), rows), std::move(in.tokens), std::move(in.state)};
  }

  /// See `batching_model`. The inputs' caches must have one format.
  [[nodiscard]] std::vector<logits> read_together(std::span<const joint_call<input>> calls) const {
    if (calls.empty()) return {};
    for (const joint_call<input>& call : calls) check_and_encode(*call.input, {});
    const auto all = net_->head(run_together(*net_, calls));
    std::vector<logits> each;
    for (index_t first = 0; const auto& [in, positions] : calls) {
      const index_t end = first + in->tokens.size() * positions;
      each.push_back(by_row<logits>(slice<axis::token>(all, {std::exchange(first, end), end}), in->tokens.size()));
    }
    return each;
  }

  /// The memory that a cache takes for one row of `length` tokens.
  [[nodiscard]] index_t cache_bytes(index_t length, cache_format format = cache_format::f32) const {
    return divide_up(length, block_length) * cache_block_bytes(layout(), format);
  }

  /// The final norm and the output head, applied to any layer's hidden states.
  template <any_tensor Hidden>
  [[nodiscard]] logits head(const Hidden& hidden) const {
    const auto x = checked_as<hidden_tensor<Device, Embed>>("head", hidden);
    return by_row<logits>(net_->head(reshape<typename token_features<Device>::shape_type>(x, {dynamic, x.sizes()[2]})),
                          x.sizes()[0]);
  }

 private:
  basic_model(std::shared_ptr<const architecture<Device>> net, generation_defaults defaults)
      : net_(std::move(net)), defaults_(std::make_shared<const generation_defaults>(std::move(defaults))) {}

  [[nodiscard]] cache_layout layout() const { return {config().layers, config().kv_heads, config().head_size}; }

  void check_and_encode(input& in, const std::stop_token& cancel) const {
    if (in.tokens.size() == 0) fail(failure_code::invalid_argument, "model: the batch has no rows");
    if (!core_of(in.state)) require_positions(in.tokens, position_limit());
    if (auto& encoded = in.state.encoded; encoded && encoded->length(0) == 0) {
      run_encoder(*net_, in.tokens.prompts(), *encoded, cancel);
    }
  }

  template <class Result, class Packed>
  static Result by_row(const Packed& x, index_t rows) {
    return reshape<typename Result::shape_type>(x, {rows, dynamic, x.sizes()[1]});
  }

  std::shared_ptr<const architecture<Device>> net_;
  std::shared_ptr<const generation_defaults> defaults_;
};

}  // namespace exposed
}  // namespace detail
}  // namespace gradus
