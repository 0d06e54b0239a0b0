#pragma once

// Steps written as plain loops on the host.

#include <algorithm>
#include <concepts>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <gradus/generation/steps/stops.hpp>

namespace gradus {

/// Makes a processor of a callable that edits one row, `(sequence_view, std::span<float>)`, or a stop of one that
/// judges it, `(sequence_view) -> bool`. The members of a callable with state are called as a chain's steps' are. It
/// runs on the host, so on another device it copies the rows there and back.
template <class Function>
class per_row : public detail::link_tag, public detail::stop_tag, public detail::forwards_events<per_row<Function>> {
 public:
  /// Holds the callable.
  explicit per_row(Function function) : core_(std::move(function)) {}

  /// As a processor: lets the callable edit each row's scores.
  template <class Device>
    requires std::invocable<Function&, sequence_view, std::span<float>>
  scores<Device> operator()(const sequences<Device>& context, const detail::scores_on<Device>& candidates) {
    using given = std::invoke_result_t<Function&, sequence_view, std::span<float>>;
    constexpr bool gives_a_copy = std::is_class_v<given> && !std::same_as<given, std::span<float>>;
    static_assert(sizeof(detail::first_mistake<detail::event_mistake<Function, Device>,
                                               detail::unless<!gives_a_copy, result_is_dropped<Function>>>));
    detail::require_one_per_row("per_row", candidates.rows(), context.size());
    const auto& rows = detail::host_rows(context);
    const auto size = static_cast<std::size_t>(candidates.vocab_size());
    return to<Device>(update(to<cpu>(candidates.dense()), [&](auto out) {
      for (index_t row = 0; row < rows.size(); ++row) function()(rows[row], std::span(out.data() + row * size, size));
    }));
  }

  /// As a stop: asks the callable whether each row ends.
  template <class Device>
    requires std::predicate<Function&, sequence_view>
  per_batch<bool, Device> operator()(const sequences<Device>& context) {
    static_assert(sizeof(detail::event_mistake<Function, Device>));
    const auto& rows = detail::host_rows(context);
    auto [ends, out] = detail::uninitialised<per_batch<bool, cpu>>({rows.size()});
    for (index_t row = 0; row < rows.size(); ++row) out[row] = function()(rows[row]);
    return to<Device>(ends);
  }

 private:
  friend detail::access;

  Function& function() { return boost::hana::at_c<0>(core_); }

  boost::hana::tuple<Function> core_;
};

/// A processor that masks every token but those that `allowed(sequence_view)` lists. Its failures come when it runs.
/// \throws invalid_scores if a list is empty.
/// \throws out_of_range if a listed id is outside the vocabulary.
template <std::invocable<sequence_view> Function>
auto allowed_tokens(Function allowed) {
  return per_row([allowed = std::move(allowed)](sequence_view row, std::span<float> values) mutable {
    const std::vector<token_id>& ids = allowed(row);
    if (ids.empty()) detail::fail(failure_code::invalid_scores, "allowed_tokens: no token is allowed in row ", row.row);
    detail::require_known_ids("allowed_tokens", ids, std::ssize(values));
    std::vector<float> kept(ids.size());
    std::transform(ids.begin(), ids.end(), kept.begin(), [&](token_id id) { return values[id]; });
    std::fill(values.begin(), values.end(), -detail::infinity);
    for (std::size_t i = 0; i < ids.size(); ++i) values[ids[i]] = kept[i];
  });
}

}  // namespace gradus
