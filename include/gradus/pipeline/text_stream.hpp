#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/text/stream_decoder.hpp>

namespace gradus::detail {

/// Turns one sequence's tokens into its text, chunk by chunk. The text has no special tokens but those `shown`, and
/// ends before the first stop string; what may be the start of one is held back until that is known.
class text_stream {
 public:
  /// `context` is what the text continues: the prompt, unless an encoder read that.
  text_stream(const tokenizer& source, std::span<const token_id> context, std::vector<std::string> stops,
              std::vector<token_id> shown = {});

  std::string push(token_id id);

  std::string finish();

  /// Whether a stop string has cut the text.
  [[nodiscard]] bool stopped() const noexcept { return stopped_; }

 private:
  /// Hidden bytes can be part of a stop string, but are not part of the text.
  void hold(std::string_view bytes, bool hidden);

  std::string release(std::size_t old_size, bool at_end);

  [[nodiscard]] std::size_t start_of_possible_stop() const;

  vocabulary pieces_;
  stream_decoder decoder_;
  std::vector<std::string> stops_;
  std::vector<token_id> shown_;
  std::size_t longest_ = 0;
  std::string held_;
  std::vector<bool> hidden_;
  bool stopped_ = false;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/text_stream.ipp>
#endif
