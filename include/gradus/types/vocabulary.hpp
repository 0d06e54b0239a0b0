#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/types/failure.hpp>
#include <gradus/types/token_id.hpp>

namespace gradus {

/// The bytes that each token stands for in the middle of a text: all that stop strings and grammars need to know of a
/// tokenizer. It is immutable, cheap to copy and shareable between threads.
class vocabulary {
 public:
  /// No tokens.
  vocabulary() : vocabulary(std::vector<std::string>{}) {}

  /// From a table of tokens. `pieces[id]` holds the bytes of a token, and is empty for an unused id. `special` lists
  /// the control tokens.
  /// \throws out_of_range if a special id is not in the table.
  explicit vocabulary(std::vector<std::string> pieces, std::span<const token_id> special = {}) {
    std::vector<bool> marks(pieces.size());
    for (const token_id id : special) {
      if (id < 0 || std::cmp_greater_equal(id, pieces.size())) {
        detail::fail(failure_code::out_of_range, "vocabulary: special token ", id, " is not among the ", pieces.size(),
                     " tokens");
      }
      marks[static_cast<std::size_t>(id)] = true;
    }
    table_ = std::make_shared<const table>(table{std::move(pieces), std::move(marks)});
  }

  /// One more than the highest id.
  [[nodiscard]] std::size_t size() const noexcept { return table_->pieces.size(); }

  /// A token's bytes. They are empty for an id outside the vocabulary, since models often score more ids than their
  /// tokenizer has.
  [[nodiscard]] std::string_view operator[](token_id id) const noexcept {
    return holds(id) ? std::string_view(table_->pieces[static_cast<std::size_t>(id)]) : std::string_view();
  }

  /// Whether it is a control token, such as an end token.
  [[nodiscard]] bool is_special(token_id id) const noexcept {
    return holds(id) && table_->special[static_cast<std::size_t>(id)];
  }

  /// Whether both have the same tokens, and the same special ones.
  friend bool operator==(const vocabulary& a, const vocabulary& b) {
    return a.table_ == b.table_ || (a.table_->pieces == b.table_->pieces && a.table_->special == b.table_->special);
  }

 private:
  struct table {
    std::vector<std::string> pieces;
    std::vector<bool> special;
  };

  [[nodiscard]] bool holds(token_id id) const noexcept { return id >= 0 && std::cmp_less(id, size()); }

  std::shared_ptr<const table> table_;
};

}  // namespace gradus
