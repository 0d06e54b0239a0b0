#pragma once

#include <span>
#include <string>
#include <vector>

#include <gradus/generation/context/sequences.hpp>
#include <gradus/text/reply/format.hpp>
#include <gradus/text/tokenizer.hpp>

namespace gradus {

/// Ends a reply's reasoning after a number of tokens, by forcing the marker that closes it. `per_row` makes a processor
/// of it.
class thinking_budget {
 public:
  /// From the most tokens of reasoning. `format` is that of the reply: see `reply_format::after`.
  /// \throws invalid_argument if `tokens` is negative.
  thinking_budget(index_t tokens, reply_format format, const tokenizer& words);

  /// Forces the marker's next token, if the row has used up its budget.
  /// \throws out_of_range if the model has no score for a token of the marker.
  void operator()(sequence_view row, std::span<float> scores) const;

 private:
  /// How many of the tokens it takes to open the reasoning, or -1 if they do not.
  [[nodiscard]] index_t opening_length(std::span<const token_id> generated) const;

  index_t tokens_;
  reply_format format_;
  vocabulary pieces_;
  std::vector<token_id> closing_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/pipeline/reply/thinking_budget.ipp>
#endif
