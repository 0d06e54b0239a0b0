#pragma once

/// A stop looks at the context, just after a token was appended, and gives each row a reason to end, or none.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/result.hpp>
#include <gradus/generation/steps/chain.hpp>
#include <gradus/generation/steps/restrictions.hpp>

namespace gradus {

/// A `finish_reason` for each row, as its number.
template <class Device = cpu>
using finish_reasons = per_batch<std::uint8_t, Device>;

/// A stop: a callable from the context to `finish_reasons`, or to a mask in which true means `finish_reason::stop`.
template <class Step, class Device = cpu>
concept stop_criterion = checkable_as<std::invoke_result_t<Step&, const sequences<Device>&>, finish_reasons<Device>> ||
                         checkable_as<std::invoke_result_t<Step&, const sequences<Device>&>, per_batch<bool, Device>>;

namespace detail {

template <class Stop, class Device>
finish_reasons<Device> reasons_from(Stop& stop, const sequences<Device>& context) {
  if constexpr (stop_criterion<Stop, Device>) {
    const auto result = stop(context);
    require_one_per_row("stop", result.element_count(), context.size());
    const auto numbers = checked_as<finish_reasons<Device>>("stop", cast<std::uint8_t>(result));
    return result.dtype() == dtype::boolean ? numbers * static_cast<int>(finish_reason::stop) : numbers;
  } else {
    static_assert(sizeof(not_a_stop<Stop>));
    return {};
  }
}

namespace exposed {

/// The base of the library's stops, through which `||` is found.
struct stop_tag {};

/// What `||` gives: a stop that asks two others.
template <class First, class Second>
struct either_stop : stop_tag, forwards_events<either_stop<First, Second>> {
  /// \private
  hana::tuple<First, Second> core_;

  /// Each row's reason from the first stop, or else from the second.
  template <class Device>
  finish_reasons<Device> operator()(const sequences<Device>& context) {
    static_assert(sizeof(first_mistake<event_mistake<First, Device>, event_mistake<Second, Device>>));
    const auto first = reasons_from(hana::at_c<0>(core_), context);
    return where(first != 0, first, reasons_from(hana::at_c<1>(core_), context));
  }
};

/// Joins two stops. The first reason wins. One of the two may be a lambda.
template <class First, class Second>
  requires std::is_base_of_v<stop_tag, First> || std::is_base_of_v<stop_tag, Second>
either_stop<First, Second> operator||(First first, Second second) {
  return {{}, {}, {std::move(first), std::move(second)}};
}

}  // namespace exposed

using exposed::stop_tag;

template <class Device>
finish_reasons<Device> stop_where(const sequences<Device>& context, edits::length_range when, finish_reason reason,
                                  token_run endings = {}) {
  auto [reasons, out] = uninitialised<finish_reasons<Device>>({context.size()});
  launch<Device>(stop_kernel{view_of(context), when, endings, static_cast<std::uint8_t>(reason), out});
  return reasons;
}

template <class Device>
finish_reasons<Device> stop_all_if(bool condition, const sequences<Device>& context, finish_reason reason) {
  return stop_where(context, {0, condition ? no_limit : 0, false}, reason);
}

}  // namespace detail

/// Ends a row whose newest generated token is one of `ids`.
class stop_at_eos : public detail::stop_tag {
 public:
  /// From the end tokens.
  explicit stop_at_eos(std::vector<token_id> ids) : ids_(std::move(ids)) {}

  /// `finish_reason::eos` for the rows that end.
  template <class Device>
  finish_reasons<Device> operator()(const sequences<Device>& context) const {
    const detail::storage ids = detail::uploaded<token_id>(Device::id, ids_);
    return detail::stop_where(context, {1, detail::no_limit, true}, finish_reason::eos,
                              {ids.data<token_id>(), std::ssize(ids_)});
  }

 private:
  std::vector<token_id> ids_;
};

/// Ends a row that has reached a limit.
class stop_at_length : public detail::stop_tag {
 public:
  /// From the limit, and the reason to give.
  explicit stop_at_length(length_limit limit, finish_reason reason = finish_reason::length)
      : when_{limit.count, detail::no_limit, !limit.includes_prompt}, reason_(reason) {}

  /// That reason for the rows that end.
  template <class Device>
  finish_reasons<Device> operator()(const sequences<Device>& context) const {
    return detail::stop_where(context, when_, reason_);
  }

 private:
  detail::edits::length_range when_;
  finish_reason reason_;
};

/// Ends a row that has become too long for the model to read.
template <class Model>
stop_at_length stop_at_position_limit(const Model& model) {
  return stop_at_length({detail::longest_row(model), true}, finish_reason::context);
}

/// Ends every row once some time has passed since `start`, or without that since construction.
class stop_after_time : public detail::stop_tag {
 public:
  /// From the time, in seconds.
  explicit stop_after_time(std::chrono::duration<double> limit) : limit_(limit) {}

  /// Starts the clock anew.
  template <class Device>
  void start(const sequences<Device>& /*context*/) {
    begun_ = std::chrono::steady_clock::now();
  }

  /// `finish_reason::time` for every row, once the time has passed.
  template <class Device>
  finish_reasons<Device> operator()(const sequences<Device>& context) const {
    return detail::stop_all_if(std::chrono::steady_clock::now() - begun_ >= limit_, context, finish_reason::time);
  }

 private:
  std::chrono::duration<double> limit_;
  std::chrono::steady_clock::time_point begun_ = std::chrono::steady_clock::now();
};

/// Ends every row once a stop is requested, as from another thread.
class stop_on_request : public detail::stop_tag {
 public:
  /// From the token of a `std::stop_source`.
  explicit stop_on_request(std::stop_token token) : token_(std::move(token)) {}

  /// `finish_reason::cancelled` for every row, once a stop is requested.
  template <class Device>
  finish_reasons<Device> operator()(const sequences<Device>& context) const {
    return detail::stop_all_if(token_.stop_requested(), context, finish_reason::cancelled);
  }

 private:
  std::stop_token token_;
};

/// Ends a row when one of the strings ends inside its newest token. It may begin in any earlier one, and special
/// tokens count as their text. It reads the tokens on the host.
class stop_at_strings : public detail::stop_tag {
 public:
  /// From the strings and the tokenizer's vocabulary.
  /// \throws invalid_argument if a string or the vocabulary is empty.
  stop_at_strings(std::vector<std::string> strings, vocabulary pieces)
      : strings_(std::move(strings)), pieces_(std::move(pieces)) {
    if (pieces_.size() == 0)
      detail::fail(failure_code::invalid_argument, "stop_strings: a tokenizer's vocabulary is needed");
    for (const std::string& text : strings_) {
      if (text.empty()) detail::fail(failure_code::invalid_argument, "stop_strings: a string is empty");
      longest_ = std::max(longest_, text.size());
    }
  }

  /// Whether each row ends.
  template <class Device>
  per_batch<bool, Device> operator()(const sequences<Device>& context) const {
    const auto& rows = detail::host_rows(context);
    auto [ends, out] = detail::uninitialised<per_batch<bool, cpu>>({rows.size()});
    for (index_t row = 0; row < rows.size(); ++row)
      out[row] = rows.generated_count(row) > 0 && ends_in_newest(rows[row].tokens);
    return to<Device>(ends);
  }

 private:
  [[nodiscard]] bool ends_in_newest(std::span<const token_id> tokens) const {
    std::string tail;
    for (std::size_t i = tokens.size() - 1; i > 0 && tail.size() < longest_; --i)
      tail.insert(0, pieces_[tokens[i - 1]]);
    const std::size_t old_bytes = tail.size();
    tail += pieces_[tokens.back()];
    return std::any_of(strings_.begin(), strings_.end(), [&](const std::string& text) {
      return tail.find(text, old_bytes < text.size() ? 0 : old_bytes - text.size() + 1) != std::string::npos;
    });
  }

  std::vector<std::string> strings_;
  vocabulary pieces_;
  std::size_t longest_ = 0;
};

}  // namespace gradus
