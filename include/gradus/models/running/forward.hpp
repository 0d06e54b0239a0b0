#pragma once

// Feeds a ragged batch to a network, a chunk of tokens at a time, so that memory does not grow with the prompt.

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include <gradus/generation/model/queries.hpp>
#include <gradus/models/running/network.hpp>
#include <gradus/models/running/readings.hpp>
#include <gradus/models/running/recorded_pass.hpp>
#include <gradus/models/running/transformer_state.hpp>

namespace gradus::detail {

template <class Device>
forward_pass<Device> pass_over(packed_batch<Device> batch, const sequences<Device>& rows, kv_cache<Device>& cache,
                               kv_cache<Device>* encoded) {
  auto [ids, out] = uninitialised<token_indices<Device>>({batch.size()});
  launch<Device>(pick_tokens_kernel{view_of(rows), batch.size(), device_data(batch.row_indices()),
                                    device_data(batch.positions()), out});
  return access::make<forward_pass<Device>>(std::move(ids), std::move(batch), cache, encoded);
}

template <class Device>
void require_positions(const sequences<Device>& rows, std::optional<index_t> limit) {
  for (const row_state& row : states_of(rows)) {
    if (limit && row.length > *limit) fail_past_limit(row.length, *limit);
  }
}

template <class Device>
int threads_on() {
  return std::same_as<Device, cpu> ? allowed_threads() : 1;
}

inline void throw_if_cancelled(const std::stop_token& cancel) {
  if (cancel.stop_requested()) fail(failure_code::cancelled, "the model's call was cancelled");
}

/// An encoder looks both ways, so its chunks are whole rows.
template <class Device>
void run_encoder(const model_network<Device>& net, const sequences<Device>& prompts, kv_cache<Device>& encoded,
                 const std::stop_token& cancel) {
  const index_t of_payload = net.config.payload_positions;
  std::vector<index_t> lengths(prompts.size());
  for (index_t row = 0; row < prompts.size();) {
    throw_if_cancelled(cancel);
    std::fill(lengths.begin(), lengths.end(), 0);
    if (of_payload > 0) lengths[row++] = of_payload;
    for (index_t tokens = 0; of_payload == 0 && row < prompts.size() && tokens < chunk_tokens<Device>; ++row)
      tokens += lengths[row] = prompts.length(row);
    kv_cache<Device> room(net.encoder_layout(), prompts.size());
    encoded.grow(lengths);
    const packed_batch<Device> places(room, lengths);
    forward_pass<Device> pass =
        of_payload > 0 ? access::make<forward_pass<Device>>(token_indices<Device>(), places, room, &encoded)
                       : pass_over(places, prompts, room, &encoded);
    if (of_payload > 0) pass.payload = prompts.payload(row - 1);
    with_helper_threads(threads_on<Device>(), [&] { net.encode(pass); });
  }
}

/// Gives the last layer's features, and with `all_layers` those of the embeddings and the other layers before them.
template <class Device>
std::vector<token_features<Device>> run_layers(const model_network<Device>& net, forward_pass<Device>& pass,
                                               bool all_layers) {
  std::vector<token_features<Device>> layers;
  core_of(pass).hidden_states = all_layers ? &layers : nullptr;
  token_features<Device> last;
  with_helper_threads(threads_on<Device>(), [&] { last = net.decode(pass); });
  core_of(pass).hidden_states = nullptr;
  if (!all_layers) layers.push_back(last);
  return layers;
}

/// `run_decoder` while shapes are static. The places come from the device, and there is one chunk.
template <class Device>
std::vector<token_features<Device>> run_static(const model_network<Device>& net, const sequences<Device>& rows,
                                               transformer_state<Device>& state, const forward_options& options) {
  if (options.positions != 1) fail(failure_code::unsupported, "model: static shapes give logits at one position");
  const index_t width = core_of(state)->width;
  forward_pass<Device> pass = pass_over(last_places<Device>(core_of(state)->of(rows), width), rows, state.cache,
                                        state.encoded ? &*state.encoded : nullptr);
  std::vector<token_features<Device>> layers = run_layers(net, pass, options.hidden_states);
  for (token_features<Device>& layer : layers) layer = slice<axis::token>(layer, {.begin = width - 1, .step = width});
  return layers;
}

/// Gives the last layer's features at the last `options.positions` positions of each row, and before them those of
/// the embeddings and the other layers if `options.hidden_states` is set. `positions` may give each row its own count.
template <class Device>
std::vector<token_features<Device>> run_decoder(const model_network<Device>& net, const sequences<Device>& rows,
                                                transformer_state<Device>& state, const forward_options& options,
                                                std::span<const index_t> positions = {},
                                                recorded_pass<Device>* recorded = nullptr) {
  require_one_per_row("model", state.cache.rows(), rows.size());
  if (core_of(state)) return run_static(net, rows, state, options);
  std::vector<token_features<Device>> kept(options.hidden_states ? net.config.layers + 1 : 1);
  readings plan(core_of(state.cache), states_of(rows), options.positions, positions, net.config.length_scaling);
  while (!plan.done()) {
    throw_if_cancelled(options.cancel);
    chunk next = plan.next_chunk(chunk_tokens<Device>);
    forward_pass<Device> pass =
        pass_over({state.cache, plan.lengths()}, rows, state.cache, state.encoded ? &*state.encoded : nullptr);
    if (std::ssize(next.wanted) < pass.batch.size()) core_of(pass).wanted = std::move(next.wanted);
    core_of(pass).row_lengths = std::move(next.row_lengths);
    if constexpr (!std::same_as<Device, cpu>) {
      if (const auto last = recorded != nullptr ? recorded->replay(pass) : std::nullopt) return {*last};
    }
    std::vector<token_features<Device>> layers = run_layers(net, pass, options.hidden_states);
    if (layers.size() != kept.size())
      fail(failure_code::unsupported, "model: the network shows ", layers.size(), " of ", kept.size(),
           " hidden states");
    for (std::size_t i = 0; i < layers.size(); ++i) {
      layers[i] = pass.only_wanted(layers[i]);
      kept[i] = kept[i].element_count() == 0 ? layers[i] : cat<axis::token>(kept[i], layers[i]);
    }
  }
  return kept;
}

/// The places of each row's last `width` tokens, where rows of `counts` tokens are packed. A short row repeats its
/// first.
inline std::vector<index_t> aligned_at_ends(std::span<const index_t> counts, index_t width) {
  std::vector<index_t> places;
  for (index_t first = 0; const index_t count : counts) {
    for (index_t i = count - width; i < count; ++i) places.push_back(first + std::max<index_t>(i, 0));
    first += count;
  }
  return places;
}

/// Reads several inputs as one batch, and gives what `run_decoder` does, at the positions that each asks for.
template <class Device, class Input>
std::vector<token_features<Device>> run_together(const std::shared_ptr<const model_network<Device>>& net,
                                                 std::span<const joint_call<Input>> calls, bool all_layers) {
  std::vector<const row_buffers<Device>*> rows;
  std::vector<cache_rows*> caches;
  std::vector<cache_rows*> encoded;
  std::vector<index_t> positions;
  for (const auto& [input, wanted] : calls) {
    require_one_per_row("model", input->state.cache.rows(), input->tokens.size());
    rows.push_back(&core_of(input->tokens));
    caches.push_back(&core_of(input->state.cache));
    if (input->state.encoded) encoded.push_back(&core_of(*input->state.encoded));
    positions.insert(positions.end(), input->tokens.size(), wanted);
  }
  transformer_state<Device> state = calls.front().input->state.fork();  // For the caches' layouts.
  const auto all = access::make<sequences<Device>>(row_buffers<Device>::joined(rows));
  recorded_pass<Device>* recorded = nullptr;
  std::array<fixed_table*, 2> tables{};
  if constexpr (!std::same_as<Device, cpu>) {
    if (!all_layers) recorded = recorded_pass<Device>::find(net, states_of(all), caches, encoded);
    if (recorded != nullptr) tables = recorded->tables();
  }
  core_of(state.cache) = cache_rows::joined(caches, tables[0]);
  if (state.encoded) core_of(*state.encoded) = cache_rows::joined(encoded, tables[1]);
  auto layers = run_decoder(*net, all, state, {.hidden_states = all_layers}, positions, recorded);
  core_of(state.cache).hand_back(caches);
  if (state.encoded) core_of(*state.encoded).hand_back(encoded);
  return layers;
}

}  // namespace gradus::detail
