#pragma once

// Most ambiguity comes from a rule that joins two texts of its own, as `sum ::= sum "+" sum | number` does. A mask
// needs no parse tree, so such a rule is written as a loop, which has the same texts and is read in linear time.

#include <cstdint>
#include <utility>
#include <vector>

#include <gradus/grammar/rules/rule_set.hpp>

namespace gradus::detail {

/// The alternatives of a rule, by where the rule itself stands at their edges, and without it.
class edge_recursion {
 public:
  edge_recursion(const rule_body& body, std::uint32_t rule) : rule_(rule) { add(body); }

  [[nodiscard]] bool is_ambiguous() const {
    return !atoms_.empty() && (!infixes_.empty() || (!prefixes_.empty() && !suffixes_.empty()));
  }

  /// `unit (infix unit)*`, where a unit is `prefix* atom suffix*`.
  [[nodiscard]] rule_body as_loop() const {
    rule_body unit = sequence({any_number(prefixes_), one_of(atoms_), any_number(suffixes_)});
    if (infixes_.empty()) return unit;
    return sequence({unit, any_number({sequence({one_of(infixes_), unit})})});
  }

 private:
  static rule_body sequence(std::vector<rule_body> parts) {
    return rule_body::of(rule_body::sequence, std::move(parts));
  }
  static rule_body one_of(std::vector<rule_body> parts) { return rule_body::of(rule_body::choice, std::move(parts)); }

  static rule_body any_number(std::vector<rule_body> options) {
    return options.empty() ? rule_body{} : rule_body::repeated(one_of(std::move(options)), {});
  }

  [[nodiscard]] bool is_own(const rule_body& part) const {
    return part.kind == rule_body::reference && part.symbol == rule_;
  }

  void add(const rule_body& body) {
    if (body.kind == rule_body::choice) {
      for (const rule_body& option : body.parts) add(option);
    } else if (body.kind == rule_body::sequence && body.parts.size() > 1) {
      const bool starts = is_own(body.parts.front());
      const bool ends = is_own(body.parts.back());
      std::vector<rule_body>& kind = starts && ends ? infixes_ : starts ? suffixes_ : ends ? prefixes_ : atoms_;
      kind.push_back(sequence({body.parts.begin() + (starts ? 1 : 0), body.parts.end() - (ends ? 1 : 0)}));
    } else if (!is_own(body)) {
      atoms_.push_back(body);
    }
  }

  std::uint32_t rule_;
  std::vector<rule_body> atoms_, prefixes_, suffixes_, infixes_;
};

inline void loop_ambiguous_rules(rule_set& rules) {
  for (std::uint32_t rule = 0; rule < rules.bodies.size(); ++rule) {
    bool is_recursive = false;
    rules.bodies[rule].for_each_reference([&](std::uint32_t used) { is_recursive |= used == rule; });
    if (!is_recursive) continue;
    if (const edge_recursion parts(rules.bodies[rule], rule); parts.is_ambiguous())
      rules.bodies[rule] = parts.as_loop();
  }
}

}  // namespace gradus::detail
