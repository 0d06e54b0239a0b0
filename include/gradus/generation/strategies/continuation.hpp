#pragma once

// What a strategy decides in one step, and how that becomes the model's next input.

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/queries.hpp>
#include <gradus/generation/steps/stops.hpp>

namespace gradus {

/// The token of an entry that ends its parent as that stands.
inline constexpr token_id no_token = -1;

/// The score of an entry that leads nowhere.
inline constexpr float discarded_score = -std::numeric_limits<float>::infinity();

/// The score of an entry that is ranked by the sum of its sequence's log-probabilities. It is a NaN, so test for
/// it with `std::isnan`.
inline constexpr float unscored = std::numeric_limits<float>::quiet_NaN();

/// Row numbers that are held where they were worked out, on the host or on the device.
template <known_device Device = cpu>
class parent_rows {
 public:
  /// From the host.
  parent_rows(std::vector<index_t> rows) : known_(std::move(rows)) {}

  /// From the device.
  parent_rows(const per_batch<std::int32_t, Device>& rows) : chosen_(contiguous(rows)) {}

  /// How many there are.
  [[nodiscard]] index_t size() const noexcept { return chosen_ ? chosen_->element_count() : std::ssize(known_); }

  /// The numbers on the host. This waits for the device if they are there.
  [[nodiscard]] std::vector<index_t> on_host() const {
    if (!chosen_) return known_;
    const std::vector<std::int32_t> rows = detail::on_host(*chosen_);
    return {rows.begin(), rows.end()};
  }

  /// The numbers on the device.
  [[nodiscard]] per_batch<std::int32_t, Device> on_device() const {
    return chosen_ ? *chosen_ : detail::batch_of<std::int32_t, Device, index_t>(known_);
  }

 private:
  std::vector<index_t> known_;
  std::optional<per_batch<std::int32_t, Device>> chosen_;
};

/// What a strategy decides in one step: a list of entries, each of which gives a row one more token. They are the rows
/// of the next step, except for the last `endings`, which only finish sequences.
template <known_device Device = cpu>
struct continuation {
  std::optional<parent_rows<Device>> parents{};  ///< The row that each entry continues. By default, its own.
  per_batch<token_id, Device> tokens{};          ///< The token that each adds.
  per_batch<float, Device> logprobs{};           ///< The log-probability of each: the model's own.
  finish_reasons<Device> reasons{};              ///< An entry with a reason finishes its sequence.
  std::optional<per_batch<float, Device>>
      scores{};  ///< What ranks the sequence if it ends here. By default `unscored`.
  std::optional<per_batch<std::int32_t, Device>> groups{};  ///< See `strategy_traits::kept_in_group`.
  index_t endings = 0;                                      ///< How many entries at the end only finish sequences.

  /// The number of entries.
  [[nodiscard]] index_t size() const noexcept { return tokens.element_count(); }

  /// The number of rows in the next step.
  [[nodiscard]] index_t rows() const noexcept { return size() - endings; }
};

/// One entry of a continuation, for strategies that decide on the host.
struct continuation_entry {
  index_t parent;                              ///< The row that it continues.
  token_id token;                              ///< The token that it adds, or `no_token`.
  float logprob = 0;                           ///< The token's log-probability: the model's own.
  finish_reason reason = finish_reason::none;  ///< With one, it finishes its sequence.
  float score = unscored;                      ///< What ranks the sequence if it ends here.
  index_t group = 0;                           ///< See `strategy_traits::kept_in_group`.

  /// Whether it neither ends nor is discarded.
  [[nodiscard]] bool goes_on() const noexcept { return reason == finish_reason::none && score != discarded_score; }
};

namespace detail {

template <class Device>
void check_sizes(const continuation<Device>& next, index_t rows) {
  const auto matches = [&](std::string_view member, index_t size) {
    if (size == next.size()) return;
    fail(failure_code::shape_mismatch, "continuation: it has ", next.size(), " tokens, but ", size, " ", member);
  };
  matches(next.parents ? "parents" : "rows and no parents", next.parents ? next.parents->size() : rows);
  matches("logprobs", next.logprobs.element_count());
  matches("reasons", next.reasons.element_count());
  if (next.scores) matches("scores", next.scores->element_count());
  if (next.groups) matches("groups", next.groups->element_count());
  valid("continuation: endings", next.endings, next.endings >= 0 && next.endings <= (next.parents ? next.size() : 0),
        "a number of entries that have parents");
}

template <class T, class Device>
per_batch<T, Device> first_entries(const per_batch<T, Device>& x, index_t count) {
  return wrap<per_batch<T, Device>>(narrowed(array_of(x), 0, 0, count));
}

}  // namespace detail

/// Makes a continuation of entries that were decided on the host.
template <known_device Device = cpu>
continuation<Device> continuation_of(std::span<const continuation_entry> rows,
                                     std::span<const continuation_entry> endings = {}) {
  using detail::batch_of;
  std::vector<index_t> parents;
  std::vector<std::int32_t> tokens, groups;
  std::vector<float> logprobs, scores;
  std::vector<std::uint8_t> reasons;
  for (const auto& part : {rows, endings}) {
    for (const continuation_entry& entry : part) {
      parents.push_back(entry.parent);
      tokens.push_back(entry.token);
      logprobs.push_back(entry.logprob);
      reasons.push_back(static_cast<std::uint8_t>(entry.reason));
      scores.push_back(entry.score);
      groups.push_back(static_cast<std::int32_t>(entry.group));
    }
  }
  return {std::move(parents),
          batch_of<token_id, Device, token_id>(tokens),
          batch_of<float, Device, float>(logprobs),
          batch_of<std::uint8_t, Device, std::uint8_t>(reasons),
          batch_of<float, Device, float>(scores),
          batch_of<std::int32_t, Device, std::int32_t>(groups),
          std::ssize(endings)};
}

/// All entries of a continuation on the host, the endings last. It waits for the device.
/// \throws shape_mismatch if its members differ in size.
/// \throws invalid_argument if `endings` is not a number of entries that have parents.
template <class Device>
std::vector<continuation_entry> entries_of(const continuation<Device>& next) {
  detail::check_sizes(next, next.size());
  const auto parents = next.parents ? next.parents->on_host() : std::vector<index_t>();
  const auto tokens = detail::on_host(next.tokens);
  const auto logprobs = detail::on_host(next.logprobs);
  const auto reasons = detail::on_host(next.reasons);
  const auto scores = next.scores ? detail::on_host(*next.scores) : std::vector(tokens.size(), unscored);
  const auto groups = next.groups ? detail::on_host(*next.groups) : std::vector<std::int32_t>(tokens.size());
  std::vector<continuation_entry> entries(tokens.size());
  for (index_t i = 0; i < next.size(); ++i) {
    entries[i] = {next.parents ? parents[i] : i,          tokens[i], logprobs[i],
                  static_cast<finish_reason>(reasons[i]), scores[i], groups[i]};
  }
  return entries;
}

/// The input of the next step. Rows with one parent share their past in the model's cache, and are renumbered. It also
/// fails as `entries_of` does.
/// \throws out_of_range if a parent is not a row.
template <class Model, detail::given_output Output, class Device>
auto output_to_input(const Model& model, Output&& given, const continuation<Device>& next) {
  using namespace detail;
  static_assert(sizeof(move_mistake<Output>));
  auto output = taken(std::forward<Output>(given));
  using State = decltype(output.state);
  check_sizes(next, output.tokens.size());
  model_input input{std::move(output.tokens), std::move(output.state)};
  if (next.parents && static_shape_support<State>::reserved(input.state)) {
    require_one_per_row("static_shapes: continuation", next.rows(), input.tokens.size());
    const auto parents = first_entries(next.parents->on_device(), next.rows());
    core_of(input.tokens).follow(parents);
    static_shape_support<State>::follow(input.state, input.tokens, device_data(parents));
  } else if (next.parents) {
    const std::vector<index_t> parents = next.parents->on_host();
    reorder(model, input, std::span(parents).first(next.rows()));
    input.tokens.renumber();
  }
  input.tokens.append(first_entries(next.tokens, next.rows()));
  const finish_reasons<Device> reasons = first_entries(next.reasons, next.rows());
  next.parents ? core_of(input.tokens).set_ended(reasons) : core_of(input.tokens).note_ended(reasons);
  return input;
}

}  // namespace gradus
