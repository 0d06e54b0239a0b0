#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/models/family.hpp>
#include <gradus/models/loading/adapter_folder.hpp>
#include <gradus/models/loading/generation_config.hpp>
#include <gradus/models/loading/options.hpp>
#include <gradus/models/loading/settings.hpp>
#include <gradus/models/running/forward.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// A loaded network with its settings. It is the model inside every pretrained one, whatever family and pinned sizes
/// that one's type names.
template <class Device>
class transformer {
 public:
  using device_type = Device;
  using input = model_input<sequences<Device>, transformer_state<Device>>;

  /// The first of `families` that answers to the model's type reads it. `sizes` is what the model's C++ type says of
  /// [vocab, embed]. `store`, if it is given, stands in for the folder's weights.
  static std::shared_ptr<const transformer> load(const std::filesystem::path& folder, const load_options& options,
                                                 std::span<const family_entry<Device>> families,
                                                 const dimensions& sizes,
                                                 std::shared_ptr<weight_store> store = nullptr);

  [[nodiscard]] const model_config& config() const noexcept { return net_->config; }
  [[nodiscard]] const special_token_ids& special_tokens() const noexcept { return defaults_.special; }
  [[nodiscard]] const generation_options& default_options() const noexcept { return defaults_.options; }
  [[nodiscard]] std::optional<index_t> position_limit() const noexcept { return config().max_positions; }

  [[nodiscard]] index_t cache_bytes(index_t length, cache_format format) const;

  [[nodiscard]] input start(const sequences<Device>& prompts, const cache_options& cache = {}) const;

  model_output<logit_tensor<Device>, sequences<Device>, transformer_state<Device>> operator()(
      input in, const forward_options& options = {}) const {
    return {read(in, options), std::move(in.tokens), std::move(in.state)};
  }

  /// Reads the new tokens of `in` into its state.
  logit_tensor<Device> read(input& in, const forward_options& options) const;

  [[nodiscard]] std::vector<logit_tensor<Device>> read_together(std::span<const joint_call<input>> calls,
                                                                const forward_options& options = {}) const;

  [[nodiscard]] logit_tensor<Device> head(const hidden_tensor<Device>& x) const;
  [[nodiscard]] logit_tensor<Device> unembed(const hidden_tensor<Device>& x) const;

 private:
  void encode(input& in, const std::stop_token& cancel) const;

  /// `read`, for rows that are all within the model's positions.
  logit_tensor<Device> read_within_limit(input& in, const forward_options& options) const;

  /// Leaves in `state` what `options` ask for. `arrange` makes [batch, seq, embed] of a layer's packed features.
  template <class Arrange>
  static void keep_hidden(transformer_state<Device>& state, const std::vector<token_features<Device>>& layers,
                          const token_features<Device>& normalised, const forward_options& options,
                          const Arrange& arrange) {
    state.hidden_states.clear();
    for (std::size_t i = 0; options.hidden_states && i < layers.size(); ++i)
      state.hidden_states.push_back(arrange(layers[i]));
    state.last_hidden_state = options.last_hidden_state ? arrange(normalised) : hidden_tensor<Device>();
  }

  static token_features<Device> packed(const hidden_tensor<Device>& x) {
    return reshape<typename token_features<Device>::shape_type>(x, {dynamic, x.sizes()[2]});
  }

  template <class Result, class Packed>
  static Result by_row(const Packed& x, index_t rows) {
    return reshape<typename Result::shape_type>(x, {rows, dynamic, x.sizes()[1]});
  }

  std::shared_ptr<const model_network<Device>> net_;
  state_layout layout_;
  state_layout alike_;  ///< For an encoder's output.
  generation_defaults defaults_;
};

template <class Device>
std::shared_ptr<const transformer<Device>> transformer<Device>::load(const std::filesystem::path& folder,
                                                                     const load_options& options,
                                                                     std::span<const family_entry<Device>> families,
                                                                     const dimensions& sizes,
                                                                     std::shared_ptr<weight_store> store) {
  if (const std::string base = base_of_adapter(folder); !base.empty())
    return load(local_base_of(folder, base), with_adapter(options, folder), families, sizes);
  const config_file settings = read_model_config(folder);
  const family_entry<Device>* family = nullptr;
  std::string known;
  for (const family_entry<Device>& each : families) {
    for (const std::string_view type : each.model_types) {
      if (family == nullptr && type == settings.get<std::string>("model_type")) family = &each;
      known += concat(known.empty() ? "" : ", ", type);
    }
  }
  if (family == nullptr) {
    settings.refuse("model_type",
                    concat(families.size() > 1 ? "gradus supports only " : "this model class reads only ", known),
                    failure_code::unsupported);
  }
  const weight_source weights(store ? std::move(store) : open_weights(folder, options), options);
  const auto loaded = std::make_shared<transformer>();
  loaded->net_ = family->load(settings, weights);
  report_reading(options.on_progress, weights.stored_bytes(), weights.stored_bytes());
  const model_config& config = loaded->config();
  checked_sizes(concat(folder, ": [vocab, embed]"), sizes, {config.vocab_size, config.hidden_size});
  loaded->defaults_ =
      read_generation_defaults(settings, config.vocab_size, options.generation_config, config.is_encoder_decoder);
  loaded->alike_ = state_layout({config.layers, config.kv_heads, config.head_size});
  loaded->layout_ = loaded->net_->layout.empty() ? loaded->alike_ : loaded->net_->layout;
  if (config.length_scaling && config.length_scaling->rereads)
    core_of(loaded->layout_).reread_length = config.length_scaling->length;
  return loaded;
}

template <class Device>
index_t transformer<Device>::cache_bytes(index_t length, cache_format format) const {
  return most_row_bytes(core_of(layout_), format, length, chunk_tokens<Device>) +
         most_row_bytes(core_of(alike_), format, config().payload_positions, chunk_tokens<Device>);
}

template <class Device>
model_input<sequences<Device>, transformer_state<Device>> transformer<Device>::start(const sequences<Device>& prompts,
                                                                                     const cache_options& cache) const {
  require_tokens(prompts);
  require_positions(prompts, position_limit());
  input result{prompts};
  const bool reads_payload = config().payload_positions > 0;
  if (prompts.has_payloads() != reads_payload)
    fail(failure_code::invalid_argument, config().model_type, ": a prompt ", reads_payload ? "needs a" : "takes no",
         " payload");
  result.state.cache = kv_cache<Device>(layout_, prompts.size(), cache);
  if (config().is_encoder_decoder) result.tokens = prompts.started_with(defaults_.decoder_start);
  if (config().is_encoder_decoder || reads_payload) result.state.encoded.emplace(alike_, prompts.size(), cache);
  return result;
}

template <class Device>
logit_tensor<Device> transformer<Device>::read(input& in, const forward_options& options) const {
  if (core_of(in.state) || core_of(in.tokens).longest() <= position_limit().value_or(no_limit))
    return read_within_limit(in, options);
  std::vector<index_t> lengths = readable_lengths(in.tokens, position_limit(), special_tokens().eos);
  input cut{in.tokens, std::move(in.state)};
  cut.tokens.truncate(lengths);
  for (index_t& length : lengths) length -= options.positions;
  cut.state.truncate(lengths);
  logit_tensor<Device> logits = read_within_limit(cut, options);
  in.state = std::move(cut.state);
  return logits;
}

template <class Device>
logit_tensor<Device> transformer<Device>::read_within_limit(input& in, const forward_options& options) const {
  const index_t rows = in.tokens.size();
  encode(in, options.cancel);
  std::vector<index_t> counts;
  for (index_t row = 0; options.hidden_for_all_new_tokens && row < rows; ++row)
    counts.push_back(std::max(options.positions, in.tokens.length(row) - in.state.cache.length(row)));
  const auto layers = run_decoder(*net_, in.tokens, in.state, options, counts);
  const token_features<Device> normalised = net_->final_norm(layers.back());
  const auto last_of_rows = [&](const token_features<Device>& x, index_t width) -> token_features<Device> {
    return counts.empty() ? x : index_select<axis::token>(x, aligned_at_ends(counts, width));
  };
  const index_t widest = counts.empty() ? options.positions : *std::max_element(counts.begin(), counts.end());
  keep_hidden(in.state, layers, normalised, options, [&](const token_features<Device>& x) {
    return by_row<hidden_tensor<Device>>(last_of_rows(x, widest), rows);
  });
  return by_row<logit_tensor<Device>>(net_->unembed(last_of_rows(normalised, options.positions)), rows);
}

template <class Device>
std::vector<logit_tensor<Device>> transformer<Device>::read_together(std::span<const joint_call<input>> calls,
                                                                     const forward_options& options) const {
  if (calls.empty()) return {};
  if (options.hidden_for_all_new_tokens)
    fail(failure_code::unsupported, "read_together: gives hidden states only at the positions of its logits");
  for (const joint_call<input>& call : calls) {
    require_positions(call.input->tokens, position_limit());
    encode(*call.input, {});
  }
  const auto layers = run_together(net_, calls, options.hidden_states);
  const token_features<Device> normalised = net_->final_norm(layers.back());
  const auto all = net_->unembed(normalised);
  std::vector<logit_tensor<Device>> each;
  for (index_t end = 0; const joint_call<input>& call : calls) {
    const index_t rows = call.input->tokens.size();
    const interval own{end, end + rows * call.positions};
    end += rows * call.positions;
    keep_hidden(call.input->state, layers, normalised, options, [&](const token_features<Device>& x) {
      return by_row<hidden_tensor<Device>>(slice<axis::token>(x, own), rows);
    });
    each.push_back(by_row<logit_tensor<Device>>(slice<axis::token>(all, own), rows));
  }
  return each;
}

template <class Device>
logit_tensor<Device> transformer<Device>::head(const hidden_tensor<Device>& x) const {
  return by_row<logit_tensor<Device>>(net_->unembed(net_->final_norm(packed(x))), x.sizes()[0]);
}

template <class Device>
logit_tensor<Device> transformer<Device>::unembed(const hidden_tensor<Device>& x) const {
  return by_row<logit_tensor<Device>>(net_->unembed(packed(x)), x.sizes()[0]);
}

template <class Device>
void transformer<Device>::encode(input& in, const std::stop_token& cancel) const {
  if (in.tokens.size() == 0) fail(failure_code::invalid_argument, "model: the batch has no rows");
  if (auto& encoded = in.state.encoded; encoded && encoded->length(0) == 0) {
    run_encoder(*net_, in.tokens.prompts(), *encoded, cancel);
  }
}

GRADUS_COMPILED_CLASS(transformer)

}  // namespace gradus::detail
