#pragma once

#include <algorithm>
#include <utility>

#include <gradus/pipeline/text_stream.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION text_stream::text_stream(const tokenizer& source, std::span<const token_id> context,
                                           std::vector<std::string> stops, std::vector<token_id> shown)
    : pieces_(source.vocabulary()),
      decoder_(source, context, {.skip_special_tokens = true}),
      stops_(std::move(stops)),
      shown_(std::move(shown)) {
  for (const std::string& stop : stops_) longest_ = std::max(longest_, stop.size());
  for (auto id = context.rbegin(); id != context.rend() && held_.size() < longest_; ++id) held_.insert(0, pieces_[*id]);
  hidden_.assign(held_.size(), true);
}

GRADUS_DEFINITION std::string text_stream::push(token_id id) {
  if (stopped_) return {};
  const std::size_t old_size = held_.size();
  hold(decoder_.push(id), false);
  if (pieces_.is_special(id)) hold(pieces_[id], std::count(shown_.begin(), shown_.end(), id) == 0);
  return release(old_size, false);
}

GRADUS_DEFINITION std::string text_stream::finish() {
  if (stopped_) return {};
  const std::size_t old_size = held_.size();
  hold(decoder_.finish(), false);
  return release(old_size, true);
}

GRADUS_DEFINITION void text_stream::hold(std::string_view bytes, bool hidden) {
  held_ += bytes;
  hidden_.resize(held_.size(), hidden);
}

GRADUS_DEFINITION std::string text_stream::release(std::size_t old_size, bool at_end) {
  std::size_t end = std::string::npos;
  for (const std::string& stop : stops_) {
    end = std::min(end, held_.find(stop, old_size < stop.size() ? 0 : old_size - stop.size() + 1));
  }
  stopped_ = end != std::string::npos;
  if (!stopped_) end = at_end ? held_.size() : start_of_possible_stop();

  std::string text;
  for (std::size_t i = 0; i < end; ++i) {
    if (!hidden_[i]) text += held_[i];
  }
  held_.erase(0, end);
  hidden_.erase(hidden_.begin(), hidden_.begin() + static_cast<std::ptrdiff_t>(end));
  return text;
}

GRADUS_DEFINITION std::size_t text_stream::start_of_possible_stop() const {
  for (std::size_t i = held_.size() - std::min(held_.size(), longest_); i < held_.size(); ++i) {
    const std::string_view tail = std::string_view(held_).substr(i);
    if (std::any_of(stops_.begin(), stops_.end(), [&](const std::string& stop) { return stop.starts_with(tail); }))
      return i;
  }
  return held_.size();
}

}  // namespace gradus::detail
