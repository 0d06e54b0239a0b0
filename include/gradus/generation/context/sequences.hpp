#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/context/row_buffers.hpp>
#include <gradus/tensor/pointwise.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// One row of a batch on the host. It is valid until the batch changes.
struct sequence_view {
  index_t row;                       ///< Its place in the batch.
  index_t prompt_index;              ///< Which prompt it answers.
  std::span<const token_id> prompt;  ///< What the caller gave. With an encoder-decoder model, the encoder's input.
  std::span<const token_id> tokens;  ///< All that the decoder reads: the prompt or the start token, then `generated`.
  std::span<const token_id> generated;  ///< The tokens that were appended since.
};

/// A ragged batch of token rows: the prompts that a model starts from, and the context that every step is given.
/// Rows carry their lengths, so no id is ever mistaken for padding. Copies are independent.
template <known_device Device = cpu>
class sequences {
 public:
  using device_type = Device;  ///< Where the tokens lie.

  sequences() = default;

  // A loop moves its rows a dozen times, and each move is that of three tensors.
  [[gnu::noinline]] sequences(const sequences&) = default;
  [[gnu::noinline]] sequences(sequences&&) noexcept = default;
  [[gnu::noinline]] sequences& operator=(const sequences&) = default;
  [[gnu::noinline]] sequences& operator=(sequences&&) noexcept = default;
  [[gnu::noinline]] ~sequences() = default;

  /// One row for each prompt, as in `{{5, 6}, {7}}`.
  sequences(std::initializer_list<std::vector<token_id>> prompts)
      : sequences(std::span(prompts.begin(), prompts.end())) {}

  /// One row for each prompt.
  explicit sequences(std::span<const std::vector<token_id>> prompts);

  /// The number of rows. It and the next four are known on the host, and never wait for the device.
  [[nodiscard]] index_t size() const noexcept { return std::ssize(core_.rows); }

  /// The number of tokens in a row.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t length(index_t row) const { return state(row).length; }

  /// How many of them were generated.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t generated_count(index_t row) const { return state(row).generated(); }

  /// Which prompt a row answers.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t prompt_index(index_t row) const { return state(row).prompt; }
  /// Tells the rows of one prompt apart, and gives each its own random stream.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] index_t copy_index(index_t row) const { return state(row).copy; }

  /// The rows side by side, as wide as the longest. What stands past a row's length is a valid id with no meaning.
  [[nodiscard]] token_matrix<Device> tokens() const;

  /// The number of tokens in each row, on the device.
  [[nodiscard]] per_batch<std::int32_t, Device> lengths() const;

  /// The last token of each row, or the one `back` places before it.
  [[nodiscard]] per_batch<token_id, Device> last_tokens(index_t back = 0) const;

  /// A row's tokens. It compiles only on `cpu`: elsewhere, call `to<cpu>` first.
  /// \throws out_of_range if there is no such row.
  sequence_view operator[](index_t row) const {
    detail::require_host<Device>("sequences", Device::id);
    const auto span = [](detail::token_run run) { return std::span(run.ids, static_cast<std::size_t>(run.count)); };
    const detail::context_view all = core_.view();
    return {row, prompt_index(row), span(all.prompt(row)), span(all.tokens(row)), span(all.generated(row))};
  }

  /// Adds one token to each row, in place while there is spare room and no copy shares the buffer.
  void append(const per_batch<token_id, Device>& tokens);

  /// Row i becomes what row `parents[i]` was. Parents may be left out, or repeat: each further copy of a row gets a new
  /// copy index, and so draws by itself.
  void reorder(std::span<const index_t> parents);

  /// Gives the rows of each prompt the copy indices 0, 1, 2 and so on.
  void renumber();

  /// Takes generated tokens back, until no row is longer than `lengths[row]`.
  void truncate(std::span<const index_t> lengths);

  /// Rows that answer the same prompts, but hold only `start`: where the decoder of an encoder-decoder model begins.
  [[nodiscard]] sequences started_with(token_id start) const;

  /// Rows that hold the prompt of each of these.
  [[nodiscard]] sequences prompts() const;

  /// These rows with a payload for each prompt, which all its rows and their copies then carry to the model's `start`.
  /// \throws shape_mismatch if there is not one for each prompt.
  [[nodiscard]] sequences with_payloads(std::vector<prompt_payload> each) const;

  /// Whether the prompts carry payloads.
  [[nodiscard]] bool has_payloads() const noexcept { return core_.payloads != nullptr; }

  /// The payload of a row's prompt.
  /// \throws invalid_argument if the prompts carry none.
  /// \throws out_of_range if there is no such row.
  [[nodiscard]] const prompt_payload& payload(index_t row) const;

 private:
  friend detail::access;

  explicit sequences(detail::row_buffers<Device> core) : core_(std::move(core)) {}

  [[nodiscard]] const detail::row_state& state(index_t row) const {
    return core_.rows[detail::checked_row("sequences", row, size())];
  }

  detail::row_buffers<Device> core_;
};

template <known_device Device>
sequences<Device>::sequences(std::span<const std::vector<token_id>> prompts)
    : core_{std::vector<detail::row_state>(prompts.size())} {
  index_t longest = 0;
  for (const auto& prompt : prompts) longest = std::max<index_t>(longest, std::ssize(prompt));
  auto [ids, next] = detail::uninitialised<token_matrix<cpu>>({prompts.size(), longest});
  for (std::int32_t row = 0; const auto& prompt : prompts) {
    std::fill(std::copy(prompt.begin(), prompt.end(), next), next + longest, 0);
    next += longest;
    std::uint64_t hash = 0;
    for (const token_id id : prompt) hash = detail::scramble(hash + static_cast<std::uint64_t>(id));
    const auto length = static_cast<std::int32_t>(prompt.size());
    core_.rows[row] = {
        length, length, row, length, 0, static_cast<std::int32_t>(hash), static_cast<std::int32_t>(hash >> 32U)};
    ++row;
  }
  core_.ids = core_.prompt_ids = gradus::to<Device>(ids);
  core_.upload_states();
}

template <known_device Device>
token_matrix<Device> sequences<Device>::tokens() const {
  return slice<axis::seq>(core_.ids, {0, core_.longest()});
}

template <known_device Device>
per_batch<std::int32_t, Device> sequences<Device>::lengths() const {
  return select<nth<1>>(core_.states, 0);
}

template <known_device Device>
per_batch<token_id, Device> sequences<Device>::last_tokens(index_t back) const {
  return squeeze<nth<1>>(gather<nth<1>>(core_.ids, unsqueeze<nth<1>>(lengths() - (back + 1))));
}

template <known_device Device>
void sequences<Device>::append(const per_batch<token_id, Device>& tokens) {
  detail::require_one_per_row("append", tokens.element_count(), size());
  core_.append(tokens);
}

template <known_device Device>
void sequences<Device>::reorder(std::span<const index_t> parents) {
  core_.reorder_states(parents);
  core_.ids = index_select<axis::batch>(core_.ids, detail::batch_of<index_t, Device>(parents));
  core_.upload_states();
}

template <known_device Device>
void sequences<Device>::renumber() {
  std::vector<std::int32_t> copies(static_cast<std::size_t>(core_.prompt_ids.sizes()[0]));
  for (detail::row_state& row : core_.rows) row.copy = copies[row.prompt]++;
  core_.upload_states();
}

template <known_device Device>
void sequences<Device>::truncate(std::span<const index_t> lengths) {
  detail::require_one_per_row("truncate", lengths.size(), size());
  for (std::size_t i = 0; i < core_.rows.size(); ++i) {
    core_.rows[i].length =
        static_cast<std::int32_t>(std::clamp<index_t>(lengths[i], core_.rows[i].start, core_.rows[i].length));
  }
  core_.upload_states();
}

template <known_device Device>
sequences<Device> sequences<Device>::started_with(token_id start) const {
  sequences result = *this;
  result.core_.ids = full<token_matrix<Device>>({size(), 1}, start);
  for (detail::row_state& row : result.core_.rows) row.length = row.start = 1;
  result.core_.upload_states();
  return result;
}

template <known_device Device>
sequences<Device> sequences<Device>::prompts() const {
  sequences result = *this;
  result.core_.ids = index_select<axis::batch>(core_.prompt_ids, select<nth<1>>(core_.states, 2));
  for (detail::row_state& row : result.core_.rows) row.length = row.start = row.prompt_length;
  result.core_.upload_states();
  return result;
}

template <known_device Device>
sequences<Device> sequences<Device>::with_payloads(std::vector<prompt_payload> each) const {
  detail::require_one_per_row("payloads", each.size(), core_.prompt_ids.sizes()[0]);
  sequences result = *this;
  result.core_.payloads = std::make_shared<const std::vector<prompt_payload>>(std::move(each));
  return result;
}

template <known_device Device>
const prompt_payload& sequences<Device>::payload(index_t row) const {
  if (!has_payloads()) detail::fail(failure_code::invalid_argument, "payload: the prompts have none");
  return (*core_.payloads)[prompt_index(row)];
}

// On other devices `operator[]` is a compile error, so the class cannot be instantiated whole.
GRADUS_ON_CPU(GRADUS_CLASS_INSTANCE, sequences)

/// The batch on another device.
template <known_device To, class From>
sequences<To> to(const sequences<From>& rows) {
  const auto& from = detail::core_of(rows);
  return detail::access::make<sequences<To>>(detail::row_buffers<To>{
      from.rows, to<To>(from.ids), to<To>(from.prompt_ids), to<To>(from.states), from.payloads});
}

namespace detail {

template <class Device>
std::span<const row_state> states_of(const sequences<Device>& rows) noexcept {
  return core_of(rows).rows;
}

template <class Device>
context_view view_of(const sequences<Device>& rows) {
  return core_of(rows).view();
}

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
