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
  /// `format` is that of the reply: see `reply_format::after`.
  thinking_budget(index_t tokens, reply_format format, const tokenizer& words);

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
