#pragma once

#include <vector>

#include <gradus/text/basics/tables.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus::detail::tokenizing {

/// Where one call of `encode` collects its ids.
struct token_output {
  const vocabulary& known;
  bool parse_special_tokens;
  std::vector<token_id> ids;

  /// Whether text may turn into `id`. Models ask too, since some have the special tokens among their own pieces.
  [[nodiscard]] bool accepts(token_id id) const {
    return id != no_token && (parse_special_tokens || !known.is_special(id));
  }
};

}  // namespace gradus::detail::tokenizing
