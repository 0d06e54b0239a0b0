#pragma once

// Conditions that tie the members of an object to one another, kept as a list. Multiplied out, n independent ones would
// make 2^n shapes. They are solved as a text is written instead.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// What may become of one member: bit 0 is its absence, and each further bit a kind of value.
using case_set = std::uint64_t;
inline constexpr case_set absent_case = 1;
inline constexpr std::size_t max_value_cases = 63;

constexpr case_set value_case(std::size_t number) { return case_set{2} << number; }

/// Each member that they speak of has a slot.
struct member_conditions {
  struct demand {
    std::uint32_t slot;
    case_set cases;
  };
  using alternative = std::vector<demand>;  ///< All of these hold.
  using choice = std::vector<alternative>;  ///< One of these holds.

  std::vector<choice> choices = {};
  std::vector<std::vector<schema_id>> values = {};  ///< By slot, the kinds of values.
  std::vector<case_set> cases = {};                 ///< By slot, before anything is written.

  /// Whether every choice can be met with one of the cases that are `left` for each slot.
  [[nodiscard]] bool can_hold(const std::vector<case_set>& left) const {
    std::size_t guesses = 0;
    return std::count(left.begin(), left.end(), 0) == 0 && search(left, guesses);
  }

 private:
  static constexpr std::size_t max_guesses = 10'000;

  /// Takes first the choice with the fewest ways left, so that what is forced is found without guessing.
  bool search(const std::vector<case_set>& left, std::size_t& guesses) const {
    if (++guesses > max_guesses) {
      fail(failure_code::limit_exceeded, "grammar: the conditions on one object take more than ", max_guesses,
           " guesses to solve");
    }
    const auto is_met = [&](const alternative& way) {
      return std::all_of(way.begin(), way.end(), [&](demand each) { return (left[each.slot] & ~each.cases) == 0; });
    };
    const auto is_open = [&](const alternative& way) {
      return std::all_of(way.begin(), way.end(), [&](demand each) { return (left[each.slot] & each.cases) != 0; });
    };
    const choice* tightest = nullptr;
    std::ptrdiff_t fewest = 0;
    for (const choice& each : choices) {
      if (std::any_of(each.begin(), each.end(), is_met)) continue;
      if (const auto ways = std::count_if(each.begin(), each.end(), is_open); tightest == nullptr || ways < fewest) {
        tightest = &each;
        fewest = ways;
      }
    }
    return tightest == nullptr || std::any_of(tightest->begin(), tightest->end(), [&](const alternative& way) {
             if (!is_open(way)) return false;
             std::vector<case_set> narrowed = left;
             for (const demand each : way) narrowed[each.slot] &= each.cases;
             return search(narrowed, guesses);
           });
  }
};

}  // namespace gradus::detail
