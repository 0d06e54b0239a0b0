#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <gradus/generation/loop/ledger.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION ledger::ledger(index_t prompts, const strategy_traits& traits, index_t alternatives,
                                 std::function<void(const streamed_token&)> listener)
    : traits_(traits),
      width_(alternatives),
      listener_(std::move(listener)),
      nodes_(1),
      alternatives_(alternatives),
      rows_(prompts),
      prompts_(prompts),
      running_(prompts) {
  valid("strategy: max_rows", traits.max_rows, traits.max_rows > 0, "positive");
  valid("strategy: num_return_sequences", traits.num_return_sequences, traits.num_return_sequences > 0, "positive");
  for (index_t prompt = 0; prompt < prompts; ++prompt) rows_[prompt].prompt = prompt;
}

GRADUS_DEFINITION void ledger::add(std::span<const continuation_entry> entries, index_t rows,
                                   std::span<const token_logprob> alternatives) {
  const bool gives_places = !std::exchange(begun_, true) && traits_.independent;
  std::vector<index_t> places(gives_places ? prompts_.size() : 0);
  for (prompt_account& each : prompts_) each.running = 0;
  running_ = 0;
  next_rows_.clear();
  for (index_t i = 0; i < std::ssize(entries); ++i) {
    row next = rows_[checked_row("continuation: parent", entries[i].parent, std::ssize(rows_))];
    if (entries[i].score == discarded_score || (i >= rows && entries[i].reason == finish_reason::none))
      next.reason = finish_reason::stop;
    if (next.reason == finish_reason::none) {
      if (i < rows && entries[i].token < 0)
        fail(failure_code::invalid_argument, "continuation: row ", i, " has no token");
      const index_t past = next.tip;
      next = extended(entries[i], alternatives.subspan(i * width_, width_));
      if (gives_places)
        next.place = static_cast<index_t>(
            checked_row("continuation: independent row", places[next.prompt]++, traits_.num_return_sequences));
      if (next.reason != finish_reason::none) {
        file(next);
      } else if (++running_, ++prompts_[next.prompt].running > traits_.max_rows) {
        fail(failure_code::limit_exceeded, "strategy: a prompt has more rows than the ", traits_.max_rows,
             " of its traits");
      }
      if (traits_.independent) stream(next.prompt, next.place, past, next.tip);
    }
    if (i < rows) next_rows_.push_back(next);
  }
  rows_.swap(next_rows_);
  for (index_t prompt = 0; prompt < std::ssize(prompts_); ++prompt) {
    if (is_running(prompt) || !prompts_[prompt].finished.empty()) continue;
    fail(failure_code::invalid_scores, "the scores of prompt ", prompt, " are all masked, so no token can be chosen");
  }
  stream_what_is_sure();
}

GRADUS_DEFINITION void ledger::finish(finish_reason reason) {
  if (done()) return;
  for (row& each : rows_) {
    if (each.reason != finish_reason::none) continue;
    each.reason = reason;
    file(each);
    while (!begun_ && traits_.independent && ++each.place < traits_.num_return_sequences) file(each);
  }
  for (prompt_account& each : prompts_) each.running = 0;
  running_ = 0;
  stream_what_is_sure();
}

GRADUS_DEFINITION std::vector<index_t> ledger::drop_finished() {
  std::vector<index_t> kept;
  for (index_t i = 0; i < std::ssize(rows_); ++i) {
    if (rows_[i].reason != finish_reason::none) continue;
    rows_[kept.size()] = rows_[i];
    kept.push_back(i);
  }
  rows_.resize(kept.size());
  return kept;
}

GRADUS_DEFINITION std::vector<std::vector<generated_sequence>> ledger::results() const {
  std::vector<std::vector<generated_sequence>> all(prompts_.size());
  for (std::size_t prompt = 0; prompt < all.size(); ++prompt) {
    for (const row& each : prompts_[prompt].finished) {
      if (std::ssize(all[prompt]) < traits_.num_return_sequences) all[prompt].push_back(sequence_of(each));
    }
  }
  return all;
}

GRADUS_DEFINITION generated_sequence ledger::settled(index_t prompt) const {
  const prompt_account& account = prompts_[checked_row("settled", prompt, std::ssize(prompts_))];
  row common = account.finished.empty() ? row{prompt} : account.finished.front();
  common.tip = settled_tips()[prompt];
  return sequence_of(common);
}

GRADUS_DEFINITION ledger::row ledger::extended(const continuation_entry& entry,
                                               std::span<const token_logprob> alternatives) {
  row next = rows_[entry.parent];
  if (entry.token != no_token) {
    nodes_.push_back({next.tip, entry.token, entry.logprob, nodes_[next.tip].sum + entry.logprob});
    for (const token_logprob& each : alternatives) alternatives_.push_back(each);
    next.tip = std::ssize(nodes_) - 1;
  }
  next.score = std::isnan(entry.score) ? nodes_[next.tip].sum : entry.score;
  next.group = entry.group;
  next.reason = entry.reason;
  return next;
}

/// Of equal scores, the one that finished first stays ahead.
GRADUS_DEFINITION void ledger::file(const row& ended) {
  std::vector<row>& list = prompts_[ended.prompt].finished;
  const auto ahead = [&](const row& a, const row& b) {
    return traits_.independent ? a.place < b.place : a.score > b.score;
  };
  list.insert(std::upper_bound(list.begin(), list.end(), ended, ahead), ended);
  index_t room = traits_.kept_in_group.value_or(traits_.num_return_sequences);
  if (std::ssize(list) <= room) return;
  const auto surplus =
      std::find_if(list.begin(), list.end(), [&](const row& each) { return each.group == ended.group && room-- == 0; });
  if (surplus != list.end()) list.erase(surplus);
}

/// That is the settled part of each prompt's best sequence, and at the end the others.
GRADUS_DEFINITION void ledger::stream_what_is_sure() {
  if (!listener_ || traits_.independent) return;
  const std::vector<index_t> tips = settled_tips();
  for (index_t prompt = 0; prompt < std::ssize(tips); ++prompt)
    stream(prompt, 0, std::exchange(prompts_[prompt].streamed, tips[prompt]), tips[prompt]);
  for (index_t prompt = 0; done() && prompt < std::ssize(tips); ++prompt) {
    const std::vector<row>& list = prompts_[prompt].finished;
    for (index_t i = 1; i < std::min(traits_.num_return_sequences, std::ssize(list)); ++i)
      stream(prompt, i, 0, list[i].tip);
  }
}

GRADUS_DEFINITION void ledger::stream(index_t prompt, index_t place, index_t from, index_t to) const {
  if (!listener_) return;
  for (const index_t i : path(from, to))
    listener_({prompt, place, nodes_[i].id, nodes_[i].logprob, alternatives_of(i)});
}

/// For each prompt, the last node that its running rows and its best finished one have in common.
GRADUS_DEFINITION std::vector<index_t> ledger::settled_tips() const {
  std::vector<index_t> tips(prompts_.size());
  for (std::size_t i = 0; i < tips.size(); ++i)
    tips[i] = prompts_[i].finished.empty() ? -1 : prompts_[i].finished[0].tip;
  for (const row& each : rows_) {
    if (each.reason != finish_reason::none) continue;
    index_t& common = tips[each.prompt];
    if (common < 0) common = each.tip;
    for (index_t other = each.tip; other != common && common != prompts_[each.prompt].streamed;) {
      index_t& later = other > common ? other : common;
      later = nodes_[later].past;
    }
  }
  return tips;
}

/// The nodes after `from`, up to `to`.
GRADUS_DEFINITION std::vector<index_t> ledger::path(index_t from, index_t to) const {
  std::vector<index_t> nodes;
  for (; to > from; to = nodes_[to].past) nodes.push_back(to);
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

GRADUS_DEFINITION std::vector<token_logprob> ledger::alternatives_of(index_t place) const {
  const auto first = alternatives_.begin() + place * width_;
  return {first, std::find_if(first, first + width_,
                              [](const token_logprob& each) { return each.logprob == discarded_score; })};
}

GRADUS_DEFINITION generated_sequence ledger::sequence_of(const row& each) const {
  generated_sequence sequence{{}, {}, each.score, each.reason};
  for (const index_t i : path(0, each.tip)) {
    sequence.ids.push_back(nodes_[i].id);
    sequence.logprobs.push_back(nodes_[i].logprob);
    if (width_ > 0) sequence.top_logprobs.push_back(alternatives_of(i));
  }
  return sequence;
}

}  // namespace gradus::detail
