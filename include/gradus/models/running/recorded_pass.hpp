#pragma once

// In a joint call in which every row has one new token, a network launches the same kernels whatever the rows are. So
// each thread keeps a graph of that pass for each size of batch, and a step only fills in its tokens and its tables.

#include <algorithm>
#include <array>
#include <bit>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <gradus/models/running/network.hpp>
#include <gradus/models/running/readings.hpp>
#include <gradus/runtime/graph.hpp>

namespace gradus::detail {

template <class Device>
class recorded_pass {
 public:
  using network = std::shared_ptr<const model_network<Device>>;

  /// The pass for these rows and their caches, or null if a graph cannot serve them.
  static recorded_pass* find(const network& net, std::span<const row_state> rows, std::span<cache_rows* const> caches,
                             std::span<cache_rows* const> encoded) {
    if (!graph::may_record_unasked || net->config.length_scaling || std::ssize(rows) > chunk_tokens<Device> ||
        graph::recording(Device::id) != nullptr)
      return nullptr;
    for (auto row = rows.begin(); const cache_rows* cache : caches) {
      for (index_t i = 0; i < cache->size(); ++i) {
        if ((row++)->length != cache->length(i) + 1) return nullptr;
      }
    }
    recorded_pass wanted(net, std::ssize(rows), caches.front()->options().format);
    wanted.tables_[0].blocks_per_row = width_for(caches);
    wanted.tables_[1].blocks_per_row = width_for(encoded);
    return &kept(std::move(wanted));
  }

  /// For the decoder's cache, and the encoder's.
  std::array<fixed_table*, 2> tables() { return {&tables_[0], &tables_[1]}; }

  /// Gives the last layer's features, or nothing if the network must be run as usual.
  std::optional<token_features<Device>> replay(const forward_pass<Device>& pass) {
    if (!is_replayable_) return std::nullopt;
    const std::array<const token_indices<Device>*, 3> now{&pass.ids, &pass.batch.row_indices(),
                                                          &pass.batch.positions()};
    if (!graph_) {
      for (std::size_t i = 0; i < now.size(); ++i) inputs_[i] = *now[i];
      if (!record(pass)) return std::nullopt;
    } else {
      for (std::size_t i = 0; i < now.size(); ++i)
        copy_within(Device::id, array_of(inputs_[i]).data, device_data(*now[i]), array_of(inputs_[i]).bytes());
    }
    graph_->replay();
    return wrap<token_features<Device>>(copy_of<float, Device>(array_of(result_)));
  }

 private:
  /// Of the temporaries in all that a thread keeps. A pass that needs half of this is too long to gain from a graph.
  static constexpr std::size_t most_bytes = std::size_t{512} << 20U;

  recorded_pass(const network& net, index_t rows, cache_format format) : net_(net), rows_(rows), format_(format) {}

  /// It doubles, so that a growing row is recorded anew only a few times.
  static index_t width_for(std::span<cache_rows* const> caches) {
    index_t longest = 1023;
    for (const cache_rows* cache : caches) {
      for (index_t row = 0; row < cache->size(); ++row) longest = std::max(longest, cache->length(row));
    }
    return static_cast<index_t>(std::bit_ceil(static_cast<std::size_t>(longest / block_length + 1)));
  }

  /// The latest come first, and the others stay for as long as there is room.
  static recorded_pass& kept(recorded_pass wanted) {
    thread_local std::list<recorded_pass> all;
    all.remove_if([&](const recorded_pass& each) {
      return each.net_.expired() || (each.is_for_batch_of(wanted) && !each.has_tables_for(wanted));
    });
    const auto same =
        std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.is_for_batch_of(wanted); });
    same != all.end() ? all.splice(all.begin(), all, same) : all.push_front(std::move(wanted));
    std::size_t bytes = 0;
    const auto is_too_much = [&](const recorded_pass& each) { return (bytes += each.bytes()) > most_bytes; };
    all.erase(std::find_if(std::next(all.begin()), all.end(), is_too_much), all.end());
    return all.front();
  }

  /// With a megabyte for its tables and the driver's own.
  [[nodiscard]] std::size_t bytes() const { return (std::size_t{1} << 20U) + (graph_ ? graph_->bytes() : 0); }

  [[nodiscard]] bool is_for_batch_of(const recorded_pass& other) const {
    return rows_ == other.rows_ && format_ == other.format_ && net_.lock() == other.net_.lock();
  }

  /// A table goes up whole at each step, so one that is far too wide is no good either.
  [[nodiscard]] bool has_tables_for(const recorded_pass& other) const {
    return std::equal(tables_.begin(), tables_.end(), other.tables_.begin(), [](const auto& mine, const auto& wanted) {
      return wanted.blocks_per_row <= mine.blocks_per_row && mine.blocks_per_row <= 4 * wanted.blocks_per_row;
    });
  }

  /// A network that reads anything on the host, if only a row's length, may do something else at the next step.
  bool record(const forward_pass<Device>& pass) {
    const auto own = access::make<forward_pass<Device>>(
        inputs_[0], access::make<packed_batch<Device>>(rows_, inputs_[1], inputs_[2]), pass.cache, pass.encoded);
    try {
      graph_ = std::make_unique<graph>(Device::id, [&] { result_ = net_.lock()->decode(own); });
    } catch (const failure& error) {
      if (error.code() != failure_code::unsupported && error.code() != failure_code::limit_exceeded) throw;
    }
    is_replayable_ = graph_ && !graph_->has_host_length() && graph_->bytes() <= most_bytes / 2;
    if (!is_replayable_) graph_.reset();
    return is_replayable_;
  }

  std::weak_ptr<const model_network<Device>> net_;
  index_t rows_;
  cache_format format_;
  std::array<fixed_table, 2> tables_{};
  std::array<token_indices<Device>, 3> inputs_{};  ///< The tokens, their rows and their positions.
  token_features<Device> result_{};
  std::unique_ptr<graph> graph_;
  bool is_replayable_ = true;
};

}  // namespace gradus::detail
