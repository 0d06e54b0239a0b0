#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/text/stream_decoder.hpp>

namespace gradus::detail {

/// Turns one sequence's tokens into its text, chunk by chunk. The text has no special tokens, and ends before the first
/// stop string; what may be the start of one is held back until that is known.
class text_stream {
 public:
  /// `context` is what the text continues: the prompt, unless an encoder read that.
  text_stream(const tokenizer& source, std::span<const token_id> context, std::vector<std::string> stops)
      : pieces_(source.vocabulary()),
        decoder_(source, context, {.skip_special_tokens = true}),
        stops_(std::move(stops)) {
    for (const std::string& stop : stops_) longest_ = std::max(longest_, stop.size());
    for (auto id = context.rbegin(); id != context.rend() && held_.size() < longest_; ++id)
      held_.insert(0, pieces_[*id]);
    hidden_.assign(held_.size(), true);
  }

  std::string push(token_id id) {
    if (stopped_) return {};
    const std::size_t old_size = held_.size();
    hold(decoder_.push(id), false);
    if (pieces_.is_special(id)) hold(pieces_[id], true);
    return release(old_size, false);
  }

  std::string finish() {
    if (stopped_) return {};
    const std::size_t old_size = held_.size();
    hold(decoder_.finish(), false);
    return release(old_size, true);
  }

  /// Whether a stop string has cut the text.
  [[nodiscard]] bool stopped() const noexcept { return stopped_; }

 private:
  /// Hidden bytes can be part of a stop string, but are not part of the text.
  void hold(std::string_view bytes, bool hidden) {
    held_ += bytes;
    hidden_.resize(held_.size(), hidden);
  }

  std::string release(std::size_t old_size, bool at_end) {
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

  [[nodiscard]] std::size_t start_of_possible_stop() const {
    for (std::size_t i = held_.size() - std::min(held_.size(), longest_); i < held_.size(); ++i) {
      const std::string_view tail = std::string_view(held_).substr(i);
      if (std::any_of(stops_.begin(), stops_.end(), [&](const std::string& stop) { return stop.starts_with(tail); }))
        return i;
    }
    return held_.size();
  }

  vocabulary pieces_;
  stream_decoder decoder_;
  std::vector<std::string> stops_;
  std::size_t longest_ = 0;
  std::string held_;
  std::vector<bool> hidden_;
  bool stopped_ = false;
};

}  // namespace gradus::detail
