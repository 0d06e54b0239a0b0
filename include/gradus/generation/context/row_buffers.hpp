#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/tensors.hpp>
#include <gradus/kernels/portable/decoding/sequences.hpp>
#include <gradus/runtime/lockstep.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/writing.hpp>
#include <gradus/types/cache_options.hpp>
#include <gradus/types/rows.hpp>

namespace gradus::detail {

/// The elements of `x`, to be written in place. They are copied first if another tensor shares them.
template <class Shape, class T, class Device>
T* own(tensor<Shape, T, Device>& x) {
  x = wrap<tensor<Shape, T, Device>>(writable(std::move(x)));
  return array_of(x).template as<T>();
}

/// The core of `sequences`: tokens on the device, and the state of each row both there and on the host.
template <class Device>
struct row_buffers {
  using state_table = tensor<shape<dim<axis::batch>, dim<unnamed, row_state::columns>>, std::int32_t, Device>;

  std::vector<row_state> rows{};
  token_matrix<Device> ids{};
  token_matrix<Device> prompt_ids{};
  state_table states{};                                           ///< The device's copy of `rows`.
  std::shared_ptr<const std::vector<prompt_payload>> payloads{};  ///< Null, or one for each prompt.
  std::shared_ptr<const cache_options> cache{};  ///< Kept for a state that must be started afresh when rows change.

  [[nodiscard]] index_t size() const noexcept { return std::ssize(rows); }

  [[nodiscard]] index_t longest() const noexcept {
    index_t longest = 0;
    for (const row_state& row : rows) longest = std::max<index_t>(longest, row.length);
    return longest;
  }

  [[nodiscard]] context_view view() const {
    return {size(),
            reinterpret_cast<const row_state*>(device_data(states)),
            device_data(ids),
            ids.sizes()[1],
            device_data(prompt_ids),
            prompt_ids.sizes()[1]};
  }

  void upload_states() {
    auto [table, cells] = uninitialised<state_table>({size(), row_state::columns});
    upload(Device::id, cells, rows.data(), size() * index_t{sizeof(row_state)});
    states = std::move(table);
  }

  void append(const per_batch<token_id, Device>& tokens) {
    if (const index_t capacity = ids.sizes()[1]; longest() == capacity) widen(std::max<index_t>(64, capacity / 2));
    auto* cells = own(ids);
    launch<Device>(
        append_kernel{size(), own_states(), cells, ids.sizes()[1], device_data(tokens), tokens.strides()[0]});
    if (graph::recording(Device::id) == nullptr) count_append();
  }

  /// The host's half of an append. Recording one changes nothing, so this goes with each replay.
  void count_append() noexcept {
    for (row_state& row : rows) ++row.length;
  }

  /// The host's half of `sequences::reorder`.
  void reorder_states(std::span<const index_t> parents) {
    std::vector<std::int32_t> last_copies(static_cast<std::size_t>(prompt_ids.sizes()[0]));
    std::vector<std::int32_t> children(rows.size());
    for (const row_state& row : rows) last_copies[row.prompt] = std::max(last_copies[row.prompt], row.copy);
    reorder_rows("reorder", rows, parents);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (children[parents[i]]++ > 0) rows[i].copy = ++last_copies[rows[i].prompt];
    }
  }

  /// Makes row i draw with each seed plus i.
  void offset_seeds() {
    for (std::int32_t offset = 0; row_state & row : rows) row.seed_offset = offset++;
    upload_states();
  }

  /// Tells selectors which rows have ended, without waiting for the device: those need not have a token left.
  void note_ended(const per_batch<std::uint8_t, Device>& reasons) {
    launch<Device>(end_rows_kernel{size(), own_states(), device_data(contiguous(reasons)), false});
  }

  /// The same, but a row without a reason is open again.
  void set_ended(const per_batch<std::uint8_t, Device>& reasons) {
    launch<Device>(end_rows_kernel{size(), own_states(), device_data(contiguous(reasons)), true});
  }

  /// After this, `steps` appends leave the rows where they are in the device's memory.
  void reserve(index_t steps) {
    if (const index_t missing = longest() + steps - ids.sizes()[1]; missing > 0) widen(missing);
    own(ids);
    own(states);
  }

  /// Reorders in place, by parents that only the device knows. Each has the prompt and the length of its child.
  void follow(const per_batch<std::int32_t, Device>& parents) {
    const token_matrix<Device> moved = index_select<axis::batch>(ids, parents);
    copy_within(Device::id, own(ids), device_data(moved), array_of(moved).bytes());
  }

  /// The rows that `parents` name on the device. To the host, each is like the row that `alike` names.
  [[nodiscard]] row_buffers picked(const per_batch<std::int32_t, Device>& parents,
                                   std::span<const index_t> alike) const {
    row_buffers result{rows,       index_select<axis::batch>(ids, parents),
                       prompt_ids, index_select<axis::batch>(states, parents),
                       payloads,   cache};
    reorder_rows("picked", result.rows, alike);
    return result;
  }

  /// The rows of several batches, in order. Their prompts are numbered on, and have no payloads.
  [[nodiscard]] static row_buffers joined(std::span<const row_buffers* const> parts) {
    row_buffers all{{}, stacked(parts, &row_buffers::ids), stacked(parts, &row_buffers::prompt_ids)};
    for (std::int32_t prompts = 0; const row_buffers* part : parts) {
      for (const row_state& row : part->rows) all.rows.emplace_back(row).prompt += prompts;
      prompts += static_cast<std::int32_t>(part->prompt_ids.sizes()[0]);
    }
    all.upload_states();
    return all;
  }

 private:
  row_state* own_states() { return reinterpret_cast<row_state*>(own(states)); }

  void widen(index_t room) {
    auto wider = zeros<token_matrix<Device>>({size(), ids.sizes()[1] + room});
    copy_into<token_id, Device>(narrowed(array_of(wider), 1, 0, ids.sizes()[1]), array_of(ids));
    ids = std::move(wider);
  }

  static token_matrix<Device> stacked(std::span<const row_buffers* const> parts,
                                      token_matrix<Device> row_buffers::* member) {
    std::vector<index_t> firsts{0};
    index_t width = 0;
    for (const row_buffers* part : parts) {
      firsts.push_back(firsts.back() + (part->*member).sizes()[0]);
      width = std::max(width, (part->*member).sizes()[1]);
    }
    auto result = zeros<token_matrix<Device>>({firsts.back(), width});
    lockstep::for_each(Device::id, std::ssize(parts), [&](index_t i) {
      const array source = array_of(parts[i]->*member);
      const array band = narrowed(array_of(result), 0, firsts[i], source.sizes[0]);
      copy_into<token_id, Device>(narrowed(band, 1, 0, source.sizes[1]), source);
    });
    return result;
  }
};

}  // namespace gradus::detail
