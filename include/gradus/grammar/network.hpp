#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// A point inside a rule. A rule is named by the point at which it starts, and the grammar starts at point 0.
using point_id = std::uint32_t;

struct network_edge {
  enum kind_type : std::uint32_t {
    terminal,  ///< Reads a text of the regular expression `symbol`.
    capture,   ///< The same, and where it leads depends on the text.
    call,      ///< Reads a text of the rule `symbol`.
  };
  kind_type kind;
  std::uint32_t symbol;
  point_id target;
};

struct network_point {
  point_id rule = 0;
  bool is_end = false;  ///< The end of its rule, with no edges.
  std::uint32_t first_edge = no_index;
  std::uint32_t edge_count = 0;
};

/// What every grammar language compiles to: a recursive transition network over regular expressions. From each point
/// that can be reached, the end of its rule can be reached too.
///
/// A network may make its points as they are reached. That is how a JSON object takes its keys in any order without
/// the exponentially many rules which that needs on paper.
class network {
 public:
  virtual ~network() = default;
  network& operator=(const network&) = delete;

  [[nodiscard]] virtual std::unique_ptr<network> clone() const = 0;

  /// Where a `capture` edge with this target leads after reading `text`.
  virtual point_id after_capture(point_id target, std::string_view /*text*/) { return target; }

  /// Whether the text of such an edge only counts as one that must not come again, out of endlessly many.
  virtual bool only_bars_repeats(point_id /*target*/) { return false; }

  /// Whether it counts so far that `alike` may give another point.
  [[nodiscard]] virtual bool counts_far() const { return false; }

  /// A point that no one token can tell from this one, and that is the same all along a long count.
  virtual point_id alike(point_id point) { return point; }

  /// The span lasts until the next call.
  std::span<const network_edge> edges(point_id point) {
    if (points_[point].first_edge == no_index) {
      const std::uint32_t first = size32(edges_);
      add_edges(point);
      points_[point].first_edge = first;
      points_[point].edge_count = size32(edges_) - first;
    }
    return std::span(edges_).subspan(points_[point].first_edge, points_[point].edge_count);
  }

  const network_point& operator[](point_id point) const { return points_[point]; }
  regex_pool& pool() { return pool_; }

  [[nodiscard]] std::size_t bytes() const {
    return pool_.bytes() + points_.size() * sizeof(network_point) + edges_.size() * sizeof(network_edge);
  }

 protected:
  explicit network(regex_pool pool) : pool_(std::move(pool)) {}
  network(const network&) = default;

  /// Appends to `edges_` those that leave a point. It is called once for each.
  virtual void add_edges(point_id point) = 0;

  regex_pool pool_;
  std::vector<network_point> points_;
  std::vector<network_edge> edges_;
};

}  // namespace gradus::detail
