#pragma once

// Diverse beam search is by Vijayakumar et al., 2016.

#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <gradus/generation/strategies/beam_search.hpp>

namespace gradus {

/// How a `group_beam_search` divides its beams.
struct group_beam_options {
  index_t num_beam_groups = 2;    ///< How many groups there are.
  double diversity_penalty = 1;   ///< Subtracted from a token for each earlier beam that has just chosen it.
  std::optional<token_id> pad{};  ///< As in transformers, a group that is done counts as choosing this.
};

/// Diverse beam search: groups of beams take turns, and each pays for every token that an earlier group has just
/// chosen.
template <known_device Device = cpu>
class group_beam_search {
 public:
  /// `beams.num_beams` is that of all groups together.
  /// \throws invalid_argument if the number of groups does not divide it, or `beam_search` refuses `beams`.
  group_beam_search(beam_options<Device> beams, group_beam_options options)
      : options_(options), traits_(beam_search<Device>(beams).traits()) {
    if (options.num_beam_groups < 1 || beams.num_beams % options.num_beam_groups != 0) {
      throw failure(failure_code::invalid_argument,
                    "num_beam_groups: " + std::to_string(options.num_beam_groups) + " does not divide num_beams");
    }
    beams.num_beams /= options.num_beam_groups;
    beams.num_return_sequences = 1;
    beams.as_group = true;
    traits_.kept_in_group = beams.num_beams;
    groups_.assign(options.num_beam_groups, beam_search<Device>(std::move(beams)));
  }

  /// What a loop must know of it.
  [[nodiscard]] strategy_traits traits() const noexcept { return traits_; }

  /// Begins a search, with one row for each prompt.
  void start(const sequences<Device>& context) {
    for (beam_search<Device>& group : groups_) group.start(context);
    rows_.clear();
  }

  /// Chooses the next beams, group by group.
  continuation<Device> operator()(const sequences<Device>& context, const scores<Device>& logits) {
    std::vector<continuation_entry> rows, endings;
    std::map<index_t, choices> earlier;
    for (index_t group = 0; group < options_.num_beam_groups; ++group) {
      std::vector<index_t> own;
      for (index_t row = 0; row < context.size(); ++row) {
        if (rows_.empty() || rows_[row].group == group) own.push_back(row);
      }
      if (own.empty()) continue;
      sequences<Device> beams = context;
      beams.reorder(own);
      const auto next =
          groups_[group](beams, select_rows(logits, own), penalties(beams, earlier, group, logits.vocab_size()));
      for (index_t i = 0; continuation_entry entry : entries_of(next)) {
        entry.parent = own[entry.parent];
        entry.group = group;
        const bool is_row = i++ < next.rows();
        (is_row ? rows : endings).push_back(entry);
        if (is_row && entry.logprob != -INFINITY) ++earlier[context.prompt_index(entry.parent)][entry.token];
      }
    }
    rows_ = std::move(rows);
    return continuation_of<Device>(rows_, endings);
  }

  /// Keeps only these rows.
  void reorder(std::span<const index_t> kept) {
    std::vector<index_t> places, counts(groups_.size());
    for (const continuation_entry& row : rows_) places.push_back(counts[row.group]++);
    std::vector<std::vector<index_t>> own(groups_.size());
    std::vector<continuation_entry> rows;
    for (const index_t row : kept) own[rows.emplace_back(rows_.at(row)).group].push_back(places[row]);
    for (std::size_t group = 0; group < groups_.size(); ++group) groups_[group].reorder(own[group]);
    rows_ = std::move(rows);
  }

 private:
  using choices = std::map<token_id, index_t>;  ///< How many beams of one prompt have chosen each token.

  [[nodiscard]] score_matrix<Device> penalties(const sequences<Device>& beams, std::map<index_t, choices>& earlier,
                                               index_t group, index_t vocabulary) const {
    return to<Device>(update(zeros<score_matrix<cpu>>({beams.size(), vocabulary}), [&](auto bias) {
      for (index_t row = 0; row < beams.size(); ++row) {
        choices counts = earlier[beams.prompt_index(row)];
        index_t idle = group * *traits_.kept_in_group;
        for (const auto& [token, count] : counts) idle -= count;
        if (options_.pad && idle > 0) counts[*options_.pad] += idle;
        for (const auto& [token, count] : counts)
          bias(row, token) = -static_cast<float>(options_.diversity_penalty) * static_cast<float>(count);
      }
    }));
  }

  group_beam_options options_;
  strategy_traits traits_;
  std::vector<beam_search<Device>> groups_;
  std::vector<continuation_entry> rows_;  ///< What made each row. At the first step, every group starts from all rows.
};

}  // namespace gradus
