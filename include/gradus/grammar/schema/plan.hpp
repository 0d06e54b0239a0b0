#pragma once

// What is left of a schema once it is compiled: for each place in a document, the ways to write a value there.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/node.hpp>
#include <gradus/grammar/schema/conditions.hpp>
#include <gradus/grammar/schema/value_set.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// A way to write one item or member.
struct entry_plan {
  schema_id value;
  regex_id key = no_text;     ///< With its closing quote.
  bool is_required = false;   ///< For a named member.
  std::uint32_t settles = 0;  ///< A bit for each witness that it is.
  std::uint32_t room = 1;     ///< How many entries can be written this way and no other. Exact up to the least size.
  std::uint32_t slot = no_index;  ///< For a named member that the container's conditions speak of.
};

struct container_plan {
  bool is_object = false;
  std::vector<entry_plan> fixed = {};  ///< Named members, each at most once, or the first items.
  std::vector<entry_plan> open = {};   ///< Any number of further entries.
  count_range size = {};
  std::uint32_t witnesses = 0;               ///< The bits that entries must settle.
  std::uint32_t remembered = 0;              ///< While there are fewer entries, their keys or values must not repeat.
  regex_id unique_items = no_text;           ///< The scalars of an array whose items must differ.
  std::vector<std::uint64_t> required = {};  ///< A word for each 64 named members, with a bit for each that must come.
  bool is_ordered = false;                   ///< Named members come in the order of `fixed`, and before any other.
  member_conditions conditions = {};
};

struct value_plan {
  std::vector<regex_id> scalars;
  std::vector<std::uint32_t> containers;
  std::vector<string_term> strings = {};  ///< Those among `scalars`, for writing them in other ways than JSON's.
};

struct schema_plan {
  schema_id root = any_value;
  std::vector<value_plan> values;  ///< By schema.
  std::vector<container_plan> containers;

  /// Removes all that no finite value fits, so that whatever is begun can be finished.
  void drop_impossible() {
    const std::vector<bool> possible = find_possible();
    const auto is_impossible = [&](const entry_plan& entry) { return !possible[entry.value]; };
    for (value_plan& value : values) {
      std::erase_if(value.containers, [&](std::uint32_t id) { return !is_possible(containers[id], possible); });
    }
    for (container_plan& container : containers) {
      std::erase_if(container.open, is_impossible);
      container.conditions.cases = possible_cases(container.conditions, possible);
      if (container.is_object) {
        std::erase_if(container.fixed, is_impossible);
        container.required.resize((container.fixed.size() + 63) / 64);
        for (std::size_t i = 0; i < container.fixed.size(); ++i) {
          if (container.fixed[i].is_required) container.required[i / 64] |= std::uint64_t{1} << i % 64;
        }
      } else if (const auto gap = std::find_if(container.fixed.begin(), container.fixed.end(), is_impossible);
                 gap != container.fixed.end()) {
        container.fixed.erase(gap, container.fixed.end());
        container.open.clear();
      }
    }
  }

 private:
  /// The least fixed point: a value that can only hold itself is impossible.
  [[nodiscard]] std::vector<bool> find_possible() const {
    std::vector<bool> possible(values.size());
    std::vector<std::vector<schema_id>> holders(values.size());
    std::vector<schema_id> agenda;
    for (schema_id id = 0; id < values.size(); ++id) {
      possible[id] = !values[id].scalars.empty();
      if (!possible[id] && !values[id].containers.empty()) agenda.push_back(id);
    }
    for (const schema_id id : agenda) {
      for (const std::uint32_t container : values[id].containers) {
        for (const auto* entries : {&containers[container].fixed, &containers[container].open}) {
          for (const entry_plan& entry : *entries) {
            if (!possible[entry.value]) holders[entry.value].push_back(id);
          }
        }
        for (const std::vector<schema_id>& kinds : containers[container].conditions.values) {
          for (const schema_id kind : kinds) holders[kind].push_back(id);
        }
      }
    }
    std::vector<bool> is_waiting(values.size());
    while (!agenda.empty()) {
      std::vector<schema_id> next_round;
      for (; !agenda.empty(); agenda.pop_back()) {
        const schema_id id = agenda.back();
        is_waiting[id] = false;
        const auto fits = [&](std::uint32_t container) { return is_possible(containers[container], possible); };
        if (possible[id] || std::none_of(values[id].containers.begin(), values[id].containers.end(), fits)) continue;
        possible[id] = true;
        for (const schema_id holder : holders[id]) {
          if (!is_waiting[holder]) next_round.push_back(holder);
          is_waiting[holder] = true;
        }
      }
      agenda = std::move(next_round);
    }
    return possible;
  }

  static std::vector<case_set> possible_cases(const member_conditions& conditions, const std::vector<bool>& possible) {
    std::vector<case_set> cases = conditions.cases;
    for (std::size_t slot = 0; slot < cases.size(); ++slot) {
      for (std::size_t i = 0; i < conditions.values[slot].size(); ++i) {
        if (!possible[conditions.values[slot][i]]) cases[slot] &= ~value_case(i);
      }
    }
    return cases;
  }

  static bool is_possible(const container_plan& container, const std::vector<bool>& possible) {
    if (!container.conditions.can_hold(possible_cases(container.conditions, possible))) return false;
    std::uint64_t most = 0;
    std::uint64_t least = static_cast<unsigned>(std::popcount(container.witnesses));
    for (const entry_plan& entry : container.fixed) {
      if (possible[entry.value]) {
        ++most;
        least += entry.is_required || (!container.is_object && container.witnesses != 0) ? 1 : 0;
      } else if (entry.is_required) {
        return false;
      } else if (!container.is_object) {
        return container.witnesses == 0 && container.size.min <= std::min<std::uint64_t>(most, container.size.max);
      }
    }
    std::uint32_t settled = 0;
    for (const entry_plan& entry : container.open) {
      most += possible[entry.value] ? entry.room : 0;
      settled |= possible[entry.value] ? entry.settles : 0;
    }
    least = std::max<std::uint64_t>(least, container.size.min);
    return settled == container.witnesses && least <= std::min<std::uint64_t>(most, container.size.max);
  }
};

}  // namespace gradus::detail
