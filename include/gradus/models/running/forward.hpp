#pragma once

// Feeds a ragged batch to a network, a chunk of tokens at a time, so that memory does not grow with the prompt.

#include <algorithm>
#include <utility>
#include <vector>

#include <gradus/generation/model/queries.hpp>
#include <gradus/models/running/architecture.hpp>
#include <gradus/models/running/transformer_state.hpp>

namespace gradus::detail {

inline constexpr index_t chunk_tokens = 256;

template <class Device>
forward_pass<Device> pass_over(packed_batch<Device> batch, const sequences<Device>& rows, kv_cache<Device>& cache,
                               kv_cache<Device>* encoded) {
  auto [ids, out] = uninitialised<token_indices<Device>>({batch.size()});
  launch<Device>(pick_tokens_kernel{view_of(rows), batch.size(), device_data(batch.row_indices()),
                                    device_data(batch.positions()), out});
  return {std::move(ids), std::move(batch), cache, encoded};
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
void run_encoder(const architecture<Device>& net, const sequences<Device>& prompts, kv_cache<Device>& encoded,
                 const std::stop_token& cancel) {
  std::vector<index_t> lengths(prompts.size());
  for (index_t row = 0; row < prompts.size();) {
    throw_if_cancelled(cancel);
    std::fill(lengths.begin(), lengths.end(), 0);
    for (index_t tokens = 0; row < prompts.size() && tokens < chunk_tokens; ++row)
      tokens += lengths[row] = prompts.length(row);
    kv_cache<Device> room(net.encoder_layout(), prompts.size());
    encoded.grow(lengths);
    const forward_pass<Device> pass = pass_over({room, lengths}, prompts, room, &encoded);
    with_helper_threads(threads_on<Device>(), [&] { net.encode(pass); });
  }
}

/// Gives the last layer's features, and with `all_layers` those of the embeddings and the other layers before them.
template <class Device>
std::vector<token_features<Device>> run_layers(const architecture<Device>& net, forward_pass<Device>& pass,
                                               bool all_layers) {
  std::vector<token_features<Device>> layers;
  pass.hidden_states = all_layers ? &layers : nullptr;
  token_features<Device> last;
  with_helper_threads(threads_on<Device>(), [&] { last = net.decode(pass); });
  pass.hidden_states = nullptr;
  if (!all_layers) layers.push_back(last);
  return layers;
}

/// `run_decoder` while shapes are static. The places come from the device, and there is one chunk.
template <class Device>
std::vector<token_features<Device>> run_static(const architecture<Device>& net, const sequences<Device>& rows,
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
std::vector<token_features<Device>> run_decoder(const architecture<Device>& net, const sequences<Device>& rows,
                                                transformer_state<Device>& state, const forward_options& options,
                                                std::span<const index_t> positions = {}) {
  const auto positions_of = [&](index_t row) { return positions.empty() ? options.positions : positions[row]; };
  require_one_per_row("model", state.cache.rows(), rows.size());
  if (core_of(state)) return run_static(net, rows, state, options);
  std::vector<index_t> lengths(rows.size());
  for (index_t row = 0; row < rows.size(); ++row) {
    lengths[row] = state.cache.length(row);
    if (positions_of(row) >= 1 && rows.length(row) - lengths[row] >= positions_of(row)) continue;
    fail(failure_code::invalid_argument, "model: logits at ", positions_of(row), " positions are asked for, but row ",
         row, " has ", rows.length(row) - lengths[row], " new tokens");
  }

  std::vector<token_features<Device>> kept(options.hidden_states ? net.config.layers + 1 : 1);
  for (index_t row = 0; row < rows.size();) {
    throw_if_cancelled(options.cancel);
    std::vector<index_t> wanted;
    index_t tokens = 0;
    for (; row < rows.size() && tokens < chunk_tokens; ++tokens) {
      if (rows.length(row) - lengths[row] <= positions_of(row)) wanted.push_back(tokens);
      if (++lengths[row] == rows.length(row)) ++row;
    }
    forward_pass<Device> pass =
        pass_over({state.cache, lengths}, rows, state.cache, state.encoded ? &*state.encoded : nullptr);
    if (std::ssize(wanted) < tokens)
      pass.wanted = from_values<tensor<shape<dim<>>, index_t, Device>>({wanted.size()}, wanted);
    std::vector<token_features<Device>> layers = run_layers(net, pass, options.hidden_states);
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
std::vector<token_features<Device>> run_together(const architecture<Device>& net,
                                                 std::span<const joint_call<Input>> calls, bool all_layers) {
  std::vector<const row_buffers<Device>*> rows;
  std::vector<block_rows<Device>*> caches;
  std::vector<block_rows<Device>*> encoded;
  std::vector<index_t> positions;
  for (const auto& [input, wanted] : calls) {
    require_one_per_row("model", input->state.cache.rows(), input->tokens.size());
    rows.push_back(&core_of(input->tokens));
    caches.push_back(&core_of(input->state.cache));
    if (input->state.encoded) encoded.push_back(&core_of(*input->state.encoded));
    positions.insert(positions.end(), input->tokens.size(), wanted);
  }
  transformer_state<Device> state;
  core_of(state.cache) = block_rows<Device>::joined(caches);
  if (!encoded.empty()) core_of(state.encoded.emplace()) = block_rows<Device>::joined(encoded);
  const auto all = access::make<sequences<Device>>(row_buffers<Device>::joined(rows));
  auto layers = run_decoder(net, all, state, {.hidden_states = all_layers}, positions);
  core_of(state.cache).hand_back(caches);
  if (state.encoded) core_of(*state.encoded).hand_back(encoded);
  return layers;
}

}  // namespace gradus::detail
