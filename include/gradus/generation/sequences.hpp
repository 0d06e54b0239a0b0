#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/tensors.hpp>
#include <gradus/kernels/portable/sequences.hpp>
#include <gradus/tensor/indexing.hpp>
#include <gradus/tensor/joining.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/tensor/writing.hpp>
#include <gradus/types/rows.hpp>

namespace gradus {

/// One row of a batch on the host. It is valid until the batch changes.
struct sequence_view {
  index_t row;
  index_t prompt_index;
  std::span<const token_id> prompt;  ///< What the caller gave. With an encoder-decoder model, the encoder's input.
  std::span<const token_id> tokens;  ///< All that the decoder reads: the prompt or the start token, then `generated`.
  std::span<const token_id> generated;
};

/// A ragged batch of token rows: the prompts that a model starts from, and the context that every step is given.
/// Rows carry their lengths, so no id is ever mistaken for padding. Copies are independent.
template <known_device Device = cpu>
class sequences {
 public:
  using device_type = Device;

  sequences() = default;
  sequences(std::initializer_list<std::vector<token_id>> prompts)
      : sequences(std::span(prompts.begin(), prompts.end())) {}

  [[gnu::cold]] explicit sequences(std::span<const std::vector<token_id>> prompts) {
    index_t longest = 0;
    for (const auto& prompt : prompts) longest = std::max<index_t>(longest, std::ssize(prompt));
    auto [ids, next] = detail::uninitialised<token_matrix<cpu>>({prompts.size(), longest});
    for (const auto& prompt : prompts) {
      std::fill(std::copy(prompt.begin(), prompt.end(), next), next + longest, 0);
      next += longest;
      std::uint64_t hash = 0;
      for (const token_id id : prompt) hash = detail::scramble(hash + static_cast<std::uint64_t>(id));
      const auto length = static_cast<std::int32_t>(prompt.size());
      rows_.push_back({length, length, static_cast<std::int32_t>(rows_.size()), length, 0,
                       static_cast<std::int32_t>(hash), static_cast<std::int32_t>(hash >> 32U)});
    }
    ids_ = prompt_ids_ = gradus::to<Device>(ids);
    publish();
  }

  template <class From>
  explicit sequences(const sequences<From>& other)
      : rows_(other.rows_), ids_(to<Device>(other.ids_)), prompt_ids_(to<Device>(other.prompt_ids_)) {
    publish();
  }

  // These are known on the host, and never wait for the device.
  [[nodiscard]] index_t size() const noexcept { return std::ssize(rows_); }
  [[nodiscard]] index_t length(index_t row) const { return state(row).length; }
  [[nodiscard]] index_t generated_count(index_t row) const { return state(row).generated(); }
  [[nodiscard]] index_t prompt_index(index_t row) const { return state(row).prompt; }
  /// The row's place among those of its prompt, as `renumber` last gave it.
  [[nodiscard]] index_t copy_index(index_t row) const { return state(row).copy; }

  /// The rows side by side, as wide as the longest. What stands past a row's length is a valid id with no meaning.
  [[nodiscard]] token_matrix<Device> tokens() const { return slice<axis::seq>(ids_, {0, longest()}); }
  [[nodiscard]] per_batch<std::int32_t, Device> lengths() const { return select<nth<1>>(states_, 0); }

  /// The last token of each row, or the one `back` places before it.
  [[nodiscard]] per_batch<token_id, Device> last_tokens(index_t back = 0) const {
    return squeeze<nth<1>>(gather<nth<1>>(ids_, unsqueeze<nth<1>>(lengths() - (back + 1))));
  }

  sequence_view operator[](index_t row) const {
    detail::require_host<Device>("sequences", Device::id);
    const auto span = [](detail::token_run run) { return std::span(run.ids, static_cast<std::size_t>(run.count)); };
    return {row, prompt_index(row), span(view().prompt(row)), span(view().tokens(row)), span(view().generated(row))};
  }

  /// Adds one token to each row, in place while there is spare room and no copy shares the buffer.
  void append(const per_batch<token_id, Device>& tokens) {
    detail::require_one_per_row("append", tokens.element_count(), size());
    if (const index_t capacity = ids_.sizes()[1]; longest() == capacity) {
      widen(std::max<index_t>(64, capacity / 2));
    }
    auto* ids = own(ids_);
    detail::launch<Device>(detail::append_kernel{size(), reinterpret_cast<detail::row_state*>(own(states_)), ids,
                                                 ids_.sizes()[1], detail::device_data(tokens), tokens.strides()[0]});
    count_appended(1);
  }

  /// Row i becomes what row `parents[i]` was. Parents may repeat, or be left out.
  void reorder(std::span<const index_t> parents) {
    detail::reorder_rows("reorder", rows_, parents);
    ids_ = index_select<axis::batch>(ids_, detail::batch_of<index_t, Device>(parents));
    publish();
  }

  /// Numbers the rows of each prompt 0, 1, 2 and so on, which gives each its own random stream. They must be adjacent.
  void renumber() {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].copy = i > 0 && rows_[i - 1].prompt == rows_[i].prompt ? rows_[i - 1].copy + 1 : 0;
    }
    publish();
  }

  /// Takes generated tokens back, until no row is longer than `lengths[row]`.
  void truncate(std::span<const index_t> lengths) {
    detail::require_one_per_row("truncate", lengths.size(), size());
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      rows_[i].length = static_cast<std::int32_t>(std::clamp<index_t>(lengths[i], rows_[i].start, rows_[i].length));
    }
    publish();
  }

  /// Rows that answer the same prompts, but hold only `start`: where the decoder of an encoder-decoder model begins.
  [[nodiscard]] sequences started_with(token_id start) const {
    sequences result = *this;
    result.ids_ = full<token_matrix<Device>>({size(), 1}, start);
    for (detail::row_state& row : result.rows_) row.length = row.start = 1;
    result.publish();
    return result;
  }

  /// Rows that hold the prompt of each of these.
  [[nodiscard]] sequences prompts() const {
    sequences result = *this;
    result.ids_ = index_select<axis::batch>(prompt_ids_, select<nth<1>>(states_, 2));
    for (detail::row_state& row : result.rows_) row.length = row.start = row.prompt_length;
    result.publish();
    return result;
  }

  // The rest serves the library's steps.

  /// The rows of several batches, in order. Their prompts are numbered on.
  [[nodiscard]] static sequences joined(std::span<const sequences* const> parts) {
    sequences all;
    for (std::int32_t prompts = 0; const sequences* part : parts) {
      for (const detail::row_state& row : part->rows_) all.rows_.emplace_back(row).prompt += prompts;
      prompts += static_cast<std::int32_t>(part->prompt_ids_.sizes()[0]);
    }
    all.ids_ = stacked(parts, &sequences::ids_);
    all.prompt_ids_ = stacked(parts, &sequences::prompt_ids_);
    all.publish();
    return all;
  }

  /// Tells selectors which rows have ended, without waiting for the device: those need not have a token left.
  void note_ended(const per_batch<std::uint8_t, Device>& reasons) {
    detail::launch<Device>(detail::end_rows_kernel{size(), reinterpret_cast<detail::row_state*>(own(states_)),
                                                   detail::device_data(contiguous(reasons))});
  }

  /// After this, `steps` appends leave the rows where they are in the device's memory.
  void reserve(index_t steps) {
    if (const index_t missing = longest() + steps - ids_.sizes()[1]; missing > 0) widen(missing);
    own(ids_);
    own(states_);
  }

  /// Keeps the host's lengths right when the device has replayed an append, or one was only recorded.
  void count_appended(std::int32_t count) noexcept {
    for (detail::row_state& row : rows_) row.length += count;
  }

  /// `reorder` in place, by parents that only the device knows. Each has the prompt and the length of its child.
  void follow(const per_batch<std::int32_t, Device>& parents) {
    const token_matrix<Device> moved = index_select<axis::batch>(ids_, parents);
    detail::copy_within(Device::id, own(ids_), detail::device_data(moved), detail::array_of(moved).bytes());
  }

  /// The rows that `parents` name on the device. To the host, each is like the row that `alike` names.
  [[nodiscard]] sequences picked(const per_batch<std::int32_t, Device>& parents, std::span<const index_t> alike) const {
    sequences result = *this;
    detail::reorder_rows("picked", result.rows_, alike);
    result.ids_ = index_select<axis::batch>(ids_, parents);
    result.states_ = index_select<axis::batch>(states_, parents);
    return result;
  }

  [[nodiscard]] index_t longest() const noexcept {
    index_t longest = 0;
    for (const detail::row_state& row : rows_) longest = std::max<index_t>(longest, row.length);
    return longest;
  }

  [[nodiscard]] std::span<const detail::row_state> states() const noexcept { return rows_; }

  [[nodiscard]] detail::context_view view() const {
    return {size(),
            reinterpret_cast<const detail::row_state*>(detail::device_data(states_)),
            detail::device_data(ids_),
            ids_.sizes()[1],
            detail::device_data(prompt_ids_),
            prompt_ids_.sizes()[1]};
  }

 private:
  template <known_device>
  friend class sequences;

  template <class On>
  using state_table = tensor<shape<dim<axis::batch>, dim<unnamed, detail::row_state::columns>>, std::int32_t, On>;

  [[nodiscard]] const detail::row_state& state(index_t row) const {
    return rows_[detail::checked_row("sequences", row, size())];
  }

  template <class X>
  static std::int32_t* own(X& x) {
    x = detail::wrap<X>(detail::writable(std::move(x)));
    return detail::array_of(x).template as<std::int32_t>();
  }

  static token_matrix<Device> stacked(std::span<const sequences* const> parts, token_matrix<Device> sequences::* ids) {
    index_t rows = 0;
    index_t width = 0;
    for (const sequences* part : parts) {
      rows += (part->*ids).sizes()[0];
      width = std::max(width, (part->*ids).sizes()[1]);
    }
    auto result = zeros<token_matrix<Device>>({rows, width});
    for (index_t first = 0; const sequences* part : parts) {
      const detail::array own = detail::array_of(part->*ids);
      const detail::array band = detail::narrowed(detail::array_of(result), 0, first, own.sizes[0]);
      detail::copy_into<token_id, Device>(detail::narrowed(band, 1, 0, own.sizes[1]), own);
      first += own.sizes[0];
    }
    return result;
  }

  [[gnu::cold]] void widen(index_t room) { ids_ = pad<axis::seq>(ids_, {0, room}, 0); }

  void publish() {
    auto [table, cells] = detail::uninitialised<state_table<Device>>({size(), detail::row_state::columns});
    detail::upload(Device::id, cells, rows_.data(), size() * index_t{sizeof(detail::row_state)});
    states_ = std::move(table);
  }

  std::vector<detail::row_state> rows_;
  state_table<Device> states_;  ///< The device's copy of `rows_`.
  token_matrix<Device> ids_;
  token_matrix<Device> prompt_ids_;
};

/// The batch on another device.
template <known_device To, class From>
sequences<To> to(const sequences<From>& rows) {
  return sequences<To>(rows);
}

namespace detail {

/// The batch itself if it is on the host, and else a copy there.
template <class Device>
std::conditional_t<std::same_as<Device, cpu>, const sequences<cpu>&, sequences<cpu>> host_rows(
    const sequences<Device>& rows) {
  if constexpr (std::same_as<Device, cpu>) {
    return rows;  // NOLINT(bugprone-return-const-ref-from-parameter)
  } else {
    return to<cpu>(rows);
  }
}

}  // namespace detail

}  // namespace gradus
