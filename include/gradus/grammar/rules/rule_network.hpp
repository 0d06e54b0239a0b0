#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <gradus/grammar/network.hpp>
#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/rules/ambiguity.hpp>
#include <gradus/grammar/rules/fusion.hpp>
#include <gradus/grammar/rules/rule_set.hpp>
#include <gradus/grammar/tables.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Lays rules out as points and edges, and drops every edge from which no text can be finished.
class rule_layout {
 public:
  static constexpr std::size_t max_edges = 2'000'000;

  std::vector<network_point> points;
  std::vector<std::vector<network_edge>> edges;  ///< By the point that they leave.

  /// The start rule and rule 0 trade places, since a network starts at point 0.
  explicit rule_layout(const rule_set& rules) : start_(rules.start) {
    for (point_id rule = 0; rule < rules.bodies.size(); ++rule) add_point(rule);
    for (std::uint32_t number = 0; number < rules.bodies.size(); ++number) {
      const point_id end = add_point(entry_of(number));
      points[end].is_end = true;
      connect(entry_of(number), rules.bodies[number], end);
    }
    drop_dead_ends();
  }

 private:
  [[nodiscard]] point_id entry_of(std::uint32_t number) const {
    return number == start_ ? 0 : number == 0 ? start_ : number;
  }

  point_id add_point(point_id rule) {
    points.push_back({.rule = rule});
    edges.emplace_back();
    return size32(points) - 1;
  }

  void add_edge(point_id from, network_edge edge) {
    if (++edge_count_ > max_edges) {
      fail(failure_code::limit_exceeded, "grammar: the rules have more than ", max_edges,
           " items once their counted repetitions are written out");
    }
    if (edge.kind == network_edge::call || edge.symbol != no_text) edges[from].push_back(edge);
  }

  void skip(point_id from, point_id to) { add_edge(from, {network_edge::terminal, empty_text, to}); }

  point_id extend(point_id from, const rule_body& body) {
    const point_id to = add_point(points[from].rule);
    connect(from, body, to);
    return to;
  }

  /// Adds no edge into `from` or out of `to`, so alternatives can share both.
  void connect(point_id from, const rule_body& body, point_id to) {
    switch (body.kind) {
      case rule_body::terminal: add_edge(from, {network_edge::terminal, body.symbol, to}); break;
      case rule_body::reference: add_edge(from, {network_edge::call, entry_of(body.symbol), to}); break;
      case rule_body::choice:
        for (const rule_body& part : body.parts) connect(from, part, to);
        break;
      case rule_body::sequence:
        for (std::size_t i = 0; i + 1 < body.parts.size(); ++i) from = extend(from, body.parts[i]);
        connect(from, body.parts.back(), to);
        break;
      case rule_body::repeat: connect_repeated(from, body.parts.front(), body.counts, to); break;
    }
  }

  void connect_repeated(point_id from, const rule_body& body, repetition counts, point_id to) {
    const std::uint32_t copies = counts.max == unbounded ? counts.min : counts.max;
    for (std::uint32_t done = 0; done + 1 < copies; ++done) {
      if (done >= counts.min) skip(from, to);
      from = extend(from, body);
    }
    if (counts.min < counts.max && (counts.max != unbounded || counts.min == 0)) skip(from, to);
    if (counts.max == unbounded) {
      const point_id again = extend(from, {});
      const point_id after = extend(again, body);
      skip(after, again);
      skip(after, to);
    } else if (counts.max > 0) {
      connect(from, body, to);
    } else {
      skip(from, to);
    }
  }

  void drop_dead_ends() {
    std::vector<std::vector<std::pair<point_id, network_edge>>> needed_by(points.size());
    std::vector<bool> is_live(points.size());
    std::vector<point_id> found;
    for (point_id point = 0; point < points.size(); ++point) {
      for (const network_edge& edge : edges[point]) {
        needed_by[edge.target].emplace_back(point, edge);
        if (edge.kind == network_edge::call) needed_by[edge.symbol].emplace_back(point, edge);
      }
      is_live[point] = points[point].is_end;
      if (is_live[point]) found.push_back(point);
    }
    const auto is_dead = [&](const network_edge& edge) {
      return !is_live[edge.target] || (edge.kind == network_edge::call && !is_live[edge.symbol]);
    };
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (const auto& [from, edge] : needed_by[found[i]]) {
        if (is_live[from] || is_dead(edge)) continue;
        is_live[from] = true;
        found.push_back(from);
      }
    }
    for (std::vector<network_edge>& leaving : edges) std::erase_if(leaving, is_dead);
  }

  std::uint32_t start_;
  std::size_t edge_count_ = 0;
};

/// The network of a grammar that was written as rules.
class rule_network final : public network {
 public:
  rule_network(regex_pool pool, rule_set rules) : network(std::move(pool)) {
    loop_ambiguous_rules(rules);
    rule_fuser(pool_, rules).run();
    rule_layout layout(rules);
    points_ = std::move(layout.points);
    written_ = std::make_shared<const std::vector<std::vector<network_edge>>>(std::move(layout.edges));
  }

  [[nodiscard]] std::unique_ptr<network> clone() const override { return std::make_unique<rule_network>(*this); }

 private:
  void add_edges(point_id point) override {
    edges_.insert(edges_.end(), (*written_)[point].begin(), (*written_)[point].end());
  }

  std::shared_ptr<const std::vector<std::vector<network_edge>>> written_;
};

}  // namespace gradus::detail
